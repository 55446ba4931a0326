"""The automatic method: a blend across the families, weighted by inner cross-validation."""
