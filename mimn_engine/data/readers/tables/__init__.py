"""What all tables share: parsing their rows, and finding the role of each column."""
