"""Saved documents and their migrations, and trained models that can be applied to other data."""
