"""Novelty search: rewarding behaviour that has not been seen before."""
