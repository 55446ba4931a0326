"""The Explore tab: one data set, and the models trained on it."""
