"""Figures of a run: its learning curves, its archive or front, and its species."""
