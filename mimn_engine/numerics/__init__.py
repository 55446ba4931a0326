"""The numerical parts that the method families share, each written once: plain functions on arrays."""
