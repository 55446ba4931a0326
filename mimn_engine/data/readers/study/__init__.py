"""How a study's bags relate, whatever their format: groups, a given split, and leaks of the label."""
