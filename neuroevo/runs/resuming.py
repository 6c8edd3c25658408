"""The experiment that a stored run goes on with."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from neuroevo.logs import layout
from neuroevo.protocol import migrations, tables
from neuroevo.protocol.checkpoint import Checkpoint, stored_experiment
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs.loading import tensors_in
from neuroevo.usercode.importing import Trust
from neuroevo.usercode.names import Given, unmarked
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import read_toml

_LIMITS = (
    "generations",
    "max_env_steps",
    "evaluations",
    "target",
    "pictures",
    "env_errors",
    "strict_env",
)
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


def with_edits(last: Checkpoint, config: Path, trust: Trust, given: Given) -> Checkpoint:
    """`last`, with whatever the user has changed in the run's config, as if given to `--set`."""
    if not config.exists() or (table := _read_config(config)) == last.experiment.table():
        return last
    edited = stored_experiment(table, config, trust, given)
    ours, theirs = (tables.flattened(each.table()) for each in (last.experiment, edited))
    keys = _differing(ours, theirs) - migrations.filled_in(edited.table()) - {"stages"}
    try:
        if _stages_before(edited, last.generation) != _stages_before(
            last.experiment, last.generation
        ):
            raise InputError(
                f"stages before generation {last.generation:,} have been played, so they cannot "
                "change. Add a stage from that generation on"
            )
        last = replace(last, experiment=last.experiment.with_changes({"stages": edited.stages}))
        return replace(last, experiment=with_changes(last, {key: theirs.get(key) for key in keys}))
    except InputError as error:
        raise InputError(
            f"{config} has been edited, but {error}. Undo that edit, or train a new run "
            "from the file"
        ) from None


def to_limits_of(last: Checkpoint, stored: Experiment, wanted: Experiment) -> Experiment:
    """`last`'s experiment, with each limit that a repeated command has changed."""
    changed = (n for n in _LIMITS if getattr(wanted, n, None) != getattr(stored, n, None))
    return with_changes(last, {name: getattr(wanted, name) for name in changed})


def as_asked(last: Checkpoint, chosen: Experiment, changes: Mapping[str, Any]) -> Experiment:
    """For `--env`: the stored run's own settings, but for its env and the changes asked for."""
    table = last.experiment.table() | {"env": chosen.table()["env"], "seed": chosen.seed}
    return Experiment.from_table(tables.merged(table, changes))


def check_same(last: Checkpoint, wanted: Experiment) -> None:
    """A setting that the run's format lacked stays as the run has it."""
    table = last.experiment.table()
    theirs, ours = tables.flattened(table), tables.flattened(wanted.table())
    ignored = {*_LIMITS, "description", "start", *migrations.filled_in(table)}
    differing = {key.partition(".")[0] for key in _differing(theirs, ours) - ignored}
    if last.path and not _is_same_start(last.path.with_name(layout.START), wanted):
        differing.add("start (--from)")
    if differing:
        raise InputError(
            f"{last.path} is from a run with another {' and '.join(sorted(differing))}. Continue "
            "it as it is with --resume, or choose another --out"
        )


def _differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> set[str]:
    def text(value: Any) -> Any:
        return unmarked(value) if isinstance(value, str) else value

    return {key for key in {*first, *second} if text(first.get(key)) != text(second.get(key))}


def _read_config(path: Path) -> dict[str, Any]:
    table = read_toml(path)
    try:
        return migrations.upgraded_file(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _stages_before(experiment: Experiment, generation: int) -> list[dict[str, Any]]:
    return [stage for stage in experiment.stages if stage["from_generation"] < generation]


def _is_same_start(copy: Path, wanted: Experiment) -> bool:
    """By their tensors, since reading their settings might need trust."""
    if not (wanted.start_path and copy.exists()):
        return not (wanted.start_path or copy.exists())
    theirs, ours = (tensors_in(each) for each in (copy, wanted.start_path))
    is_alike = any(k.startswith("state.") for k in ours) == any(
        k.startswith("state.") for k in theirs
    )
    shared = ours.keys() & theirs.keys()
    return is_alike and bool(shared) and all(ours[name].equal(theirs[name]) for name in shared)
