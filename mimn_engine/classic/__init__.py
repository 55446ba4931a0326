"""The classic MIL methods."""
