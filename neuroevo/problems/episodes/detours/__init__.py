"""Noticing that a run's fitness has stopped rising, and trying other searches until one leads."""

from neuroevo.problems.episodes.detours.evolution import WithDetours
from neuroevo.problems.episodes.detours.log import events_in, summary_of

__all__ = ["WithDetours", "events_in", "summary_of"]
