"""What is loaded, chosen, trained and selected: signals, and no widgets."""
