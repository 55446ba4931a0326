import tests  # noqa: F401  (it keeps the packages' doctests offline too)
