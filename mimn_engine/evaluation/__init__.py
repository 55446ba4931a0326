"""Splits, metrics, tuning and comparisons."""
