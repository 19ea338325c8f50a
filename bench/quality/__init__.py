"""Accuracy of each application beside its baselines: ``python -m bench.quality``."""
