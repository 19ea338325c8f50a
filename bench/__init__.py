"""Benchmarks of speed, memory and accuracy. Run ``python -m bench --help`` from the repository."""
