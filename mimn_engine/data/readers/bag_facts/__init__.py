"""What the facts about whole bags mean: the target, groups, a given split, and copies of the label."""
