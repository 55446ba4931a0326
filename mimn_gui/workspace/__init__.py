"""Saving and reopening work."""
