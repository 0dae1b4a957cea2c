"""Reproduce the manual's figures: `python -m benchmarks`, from a checkout."""
