"""Tables of labels and patients beside the bags."""
