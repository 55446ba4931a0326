"""Jobs that run off the GUI thread."""
