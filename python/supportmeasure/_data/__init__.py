"""Measures, and the conversion of arrays and labels."""
