"""Distances between bags, and classifiers on them."""
