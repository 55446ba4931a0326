"""Icon and lessons, installed as the package `mimn_assets`."""
