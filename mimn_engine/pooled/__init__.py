"""The default regressor: each instance has a value, and a bag's number is their mean, sum or maximum."""
