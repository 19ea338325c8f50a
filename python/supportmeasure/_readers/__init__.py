"""Frames and files as measures."""
