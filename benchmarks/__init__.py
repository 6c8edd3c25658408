"""Speed as ratios within one run: `python -m benchmarks [NAME ...]`, on a quiet machine."""
