"""What an env must report for a run's formulas, and whether it can."""

import math
from collections.abc import Collection, Iterable

from neuroevo.engines import Task
from neuroevo.engines.matches import LAST
from neuroevo.engines.probe.traits import infos_of
from neuroevo.engines.stepped.foreign_drivers import numbers_in
from neuroevo.engines.summaries.arithmetic import Summary
from neuroevo.problems.episodes import formula
from neuroevo_envs.core.observations import packed_shape


def reading(task: Task, formulas: Iterable[str]) -> Task:
    """`task`, with results for all that these read. One of them may be `LAST`."""
    for text in formulas:
        if text == LAST:
            task = task.played(keeps_last=True)
        else:
            keys = formula.info_keys(text)
            task = task.reading(keys, _summaries(task, text, () if task.game else keys))
    return task


def check(task: Task, text: str) -> None:
    """Only play can show which keys a foreign env's `info` has, so any passes here."""
    keys = () if task.game else formula.info_keys(text)
    _check(task, text, keys, keys)


def check_in_play(task: Task, formulas: Collection[str]) -> None:
    """Refuse a key of `info` that an episode of random play does not show."""
    if task.game or not any(map(formula.info_keys, formulas)):
        return
    at_any_step: dict[str, object] = {}
    for info in infos_of(task.recipe):
        at_any_step |= (at_the_end := dict(numbers_in(info)))
    for text in formulas:
        _check(task, text, at_the_end, at_any_step)


def _check(task: Task, text: str, at_the_end: Iterable[str], at_any_step: Iterable[str]) -> None:
    summaries = _summaries(task, text, at_any_step)
    formula.check(text, [*task.results, *at_the_end, *(each.name for each in summaries)])


def _summaries(task: Task, text: str, info: Iterable[str]) -> list[Summary]:
    values = math.prod(packed_shape(task.observation_space))
    return list(formula.summaries(text, [*task.results, *info], values))
