"""How long a run may take, and whether it would gain from going on."""

import math

import numpy as np

from neuroevo.runs.run import Run
from neuroevo.text.words import amount

_LAST_SHARE = 0.25
_TELLING_GAIN = 0.03
"""A run is still improving if the last quarter of its steps brought this share of all its gain."""
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}


def seconds_left(earlier: Run, now: Run) -> float:
    """At the pace between two moments of a run, until its first limit."""
    limits = now.experiment
    by_generations = (limits.generations - now.generations) / (
        now.generations - earlier.generations
    )
    steps_left = (limits.step_limit or math.inf) - now.env_steps
    by_steps = steps_left / max(now.env_steps - earlier.env_steps, 1)
    return max(min(by_generations, by_steps), 0) * (now.seconds - earlier.seconds)


def in_words(seconds: float) -> str:
    units = [name for name, size in _SECONDS_IN.items() if 1.5 * size <= seconds] or ["second"]
    count = max(round(float(f"{seconds / _SECONDS_IN[units[-1]]:.2g}")), 1)
    return amount(count, units[-1])


def misses_target(run: Run) -> bool:
    best, limits = run.last.agent, run.experiment
    return limits.target is not None and not (best and limits.is_on_target(best))


def shortfall(run: Run) -> str | None:
    """A sentence on why a run that has reached a limit is not done."""
    if misses_target(run):
        trend = "was still improving" if _is_improving(run) else "had stopped improving"
        return f"It ended short of the target of {run.experiment.target:g}, and {trend}."
    is_unfinished = run.experiment.target is None and _is_improving(run) and not run.diagnosis
    return "It was still improving when it ended." if is_unfinished else None


def doubled_limit(run: Run) -> tuple[str, str]:
    """The flag that lets a run go on for as long again."""
    if run.generations >= run.experiment.generations:
        return "--generations", str(2 * run.generations)
    return "--set", f"{run.experiment.wording.step_limit}={2 * (run.experiment.step_limit or 0)}"


def _is_improving(run: Run) -> bool:
    history = run.history
    bests = history["best_score"]
    row = int(np.searchsorted(history["env_steps"], (1 - _LAST_SHARE) * run.env_steps))
    gain = run.experiment.sign * (run.best_score - bests[max(row - 1, 0)])
    return bool(gain > _TELLING_GAIN * abs(run.best_score - bests[0]))
