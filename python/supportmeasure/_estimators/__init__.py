"""The estimators, and their files."""
