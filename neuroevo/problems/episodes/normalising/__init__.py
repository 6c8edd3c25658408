"""The statistics that standardise a run's observations. They come from training games alone."""

from neuroevo.problems.episodes.normalising.normaliser import Normaliser

__all__ = ["Normaliser"]
