"""Folders with a file, or a few, for each bag."""
