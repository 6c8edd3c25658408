"""The envs that training will play, read from settings that have not been checked yet."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from neuroevo.engines import Task
from neuroevo.protocol import tables
from neuroevo_envs.core.errors import InputError


def training_envs(task: Task, changes: Mapping[str, Any]) -> list[Task]:
    """That of the first generation's `fitness.env`, and then those of other terms and stages.

    Whatever is faulty is passed over, since the experiment refuses it under its own name.
    """
    stages = sorted(_tables_in(changes, "stages"), key=_beginning)
    fitness, phases = _table_in(changes, "fitness"), []
    if not stages or _beginning(stages[0]):
        phases.append(fitness)
    for stage in stages:
        fitness = tables.merged(fitness, _table_in(tables.merged({}, stage), "fitness"))
        phases.append(fitness)
    envs = []
    for term in (each for phase in phases for each in (phase, *_tables_in(phase, "plus"))):
        with suppress(InputError):
            changed = _table_in(tables.merged({}, term), "env")
            envs.append(Task.from_table(tables.merged(task.table(), changed)) if changed else task)
    return list(dict.fromkeys(envs)) or [task]


def _beginning(stage: Mapping[str, Any]) -> int:
    return first if isinstance(first := tables.get(stage, "from_generation"), int) else 0


def _table_in(table: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return inner if isinstance(inner := tables.get(table, key), Mapping) else {}


def _tables_in(table: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    given = tables.get(table, key)
    return [e for e in given if isinstance(e, Mapping)] if isinstance(given, list | tuple) else []
