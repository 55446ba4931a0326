"""The dialog that shows how a file is read."""
