"""Cross-validation: searching and evaluating."""
