"""Cardinality-potential Markov networks."""
