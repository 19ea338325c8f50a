"""The page that shows an evaluation to a colleague."""
