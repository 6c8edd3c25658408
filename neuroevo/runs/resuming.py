"""The experiment that a stored run goes on with."""

from collections.abc import Mapping
from typing import Any

from neuroevo.protocol import migrations, tables
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.experiment import Experiment
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError

_LIMITS = ("generations", "max_env_steps", "target", "pictures")
_CHANGED_IN_PLACE = (*_LIMITS, "engine", "description")
"""What a resume changes for the whole run, where any other change becomes a stage."""


def with_changes(
    last: Checkpoint, changes: Mapping[str, Any], code: Mapping[str, Any] | None = None
) -> Experiment:
    """`code` has the names of what Python gave. Given again, it is no change."""
    present = tables.flattened(last.experiment.at(last.generation).table())
    flat = tables.flattened(changes) | dict(code or {})
    again = [key for key, name in (code or {}).items() if present.get(key) == name]
    changes = tables.merged({}, {key: value for key, value in flat.items() if key not in again})
    in_place = {key: value for key, value in changes.items() if key.lower() in _CHANGED_IN_PLACE}
    if staged := {key: value for key, value in changes.items() if key not in in_place}:
        in_place["stages"] = [
            *last.experiment.stages,
            {"from_generation": last.generation} | staged,
        ]
    experiment = last.experiment.with_changes(in_place)
    if experiment.generations < last.generation:
        raise InputError(
            f"the run has already played {last.generation} generations, so it cannot end at "
            f"{experiment.generations}: --generations is the total"
        )
    return experiment


def to_limits_of(last: Checkpoint, wanted: Experiment) -> Experiment:
    return with_changes(last, {name: getattr(wanted, name) for name in _LIMITS})


def as_asked(last: Checkpoint, chosen: Experiment, changes: Mapping[str, Any]) -> Experiment:
    """For `--env`: the stored run's own settings, but for its env and the changes asked for."""
    table = last.experiment.table() | {"env": chosen.table()["env"], "seed": chosen.seed}
    return Experiment.from_table(tables.merged(table, changes))


def check_same(last: Checkpoint, wanted: Experiment) -> None:
    """A setting that the run's format lacked stays as the run has it."""
    table = last.experiment.table()
    theirs, ours = tables.flattened(table), tables.flattened(wanted.table())
    ignored = {*_LIMITS, "description", "start", *migrations.filled_in(table)}
    differing = {
        key.partition(".")[0]: None
        for key in theirs | ours
        if key not in ignored and _text(theirs.get(key)) != _text(ours.get(key))
    }
    if differing:
        raise InputError(
            f"{last.path} is from a run with another {' and '.join(differing)}. Continue it as it "
            "is with --resume, or choose another --out"
        )


def _text(value: Any) -> Any:
    return unmarked(value) if isinstance(value, str) else value
