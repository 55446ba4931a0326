"""Pictures of the state. Views never call each other."""
