"""Bags, data sets, generators and readers."""
