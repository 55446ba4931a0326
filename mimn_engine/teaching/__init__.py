"""Learning from marked instances, and choosing which to ask about."""
