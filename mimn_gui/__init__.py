"""The MIMN Explorer window."""
