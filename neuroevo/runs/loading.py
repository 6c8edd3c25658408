"""From what a user names to an experiment or a checkpoint."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from torch import Tensor

from neuroevo.logs import layout
from neuroevo.protocol import migrations, tables, world
from neuroevo.protocol.checkpoint import Checkpoint, verified
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs import bundled
from neuroevo.runs.arguments import check_types
from neuroevo.usercode.importing import Trust, trusting
from neuroevo.usercode.names import Given
from neuroevo_envs.core.errors import InputError, choose, suggest
from neuroevo_envs.core.settings import read_toml

Source: TypeAlias = str | os.PathLike[str]


def load_experiment(
    source: Source | Mapping[str, Any] | Experiment,
    changes: Mapping[str, Any] | None = None,
    *,
    trust: bool = False,
) -> Experiment:
    """Read and check an experiment, without training it.

    Args:
        source: A bundled name, the path of a TOML file or of a run folder, a dict of the same shape
            as the file, or an experiment.
        changes: Changes by dotted key, as `--set` gives them, such as `{"env.rows": 12}`.
        trust: Let a run's `config.toml` import the code that it names. Other experiment files
            always may.

    Returns:
        The experiment, which `evolve` takes. Its settings are read-only attributes, and `table()`
            gives them all as a dict.

    Raises:
        InputError: If there is no such experiment, or a key or a value is wrong.

    Examples:
        >>> import neuroevo
        >>> neuroevo.load_experiment("flappy", {"env.gap": 80}).algorithm.kind
        'ga'
    """
    check_types(source=source, changes=changes, trust=trust)
    if isinstance(source, Experiment):
        return source.with_changes(changes or {})
    if isinstance(source, Mapping):
        return Experiment.from_table(tables.merged(source, changes or {}))
    path = _find(source, "experiment", bundled.experiments(), in_folder=layout.CONFIG)
    table = read_toml(path)
    if isinstance(start := tables.get(table, "start"), str) and (path.parent / start).exists():
        table = tables.merged(table, {"start": str(path.parent / start)})
    is_own_words = not _is_a_runs_config(path, source)
    with trusting(path, trust or is_own_words, changes or {}):
        try:
            experiment = Experiment.from_table(
                tables.merged(migrations.upgraded_file(table), changes or {})
            )
            experiment.import_code()
            return experiment
        except InputError as error:
            raise InputError(
                f"{source}{' with the changes given' if changes else ''}: {error}"
            ) from None


def load_checkpoint(
    source: Source,
    trust: Trust = False,
    given: Given | None = None,
    *,
    in_folder: str = layout.BEST,
) -> Checkpoint:
    """A file, a run folder's best, or a shipped name."""
    path = find_checkpoint(source, in_folder)
    if reader := world.installed().readers.get(path.suffix.lower()):
        converted: Checkpoint = resolve_name(reader)(path)
        return converted
    saved = Checkpoint.read(path, trust, given)
    import_to_open(saved.experiment, path, trust, given or {})
    return saved


def import_to_open(experiment: Experiment, path: Path, trust: Trust, given: Given) -> None:
    """What it opens as may do without that code, and otherwise says what to give."""
    with suppress(InputError), trusting(path, trust, given):
        experiment.import_code(only_to_open=True)


def load_start(experiment: Experiment, trust: Trust) -> Checkpoint | None:
    """The checkpoint that a run of this experiment starts from, if there is one."""
    start = experiment.start_path
    return load_checkpoint(start, trust, experiment.local_code) if start else None


def tensors_in(source: Source) -> dict[str, Tensor]:
    """Those of what `load_checkpoint` would give. No code is imported, so it needs no trust."""
    if (path := find_checkpoint(source)).suffix.lower() in world.installed().readers:
        return verified(path, load_checkpoint(path).to_bytes())[1]
    return verified(path, path.read_bytes())[1]


def find_checkpoint(source: Source, in_folder: str = layout.BEST) -> Path:
    shipped = bundled.checkpoints() | bundled.entities()
    return _find(source, "checkpoint", shipped, in_folder=in_folder)


def _is_a_runs_config(path: Path, source: Source) -> bool:
    beside = (layout.LAST, layout.BEST, layout.METRICS)
    return path.name.lower() == layout.CONFIG and (
        Path(source).expanduser().is_dir() or any(path.with_name(name).exists() for name in beside)
    )


def _find(source: Source, what: str, shipped: Mapping[str, Path], *, in_folder: str) -> Path:
    path = Path(source).expanduser()
    for candidate in (path, path / in_folder):
        if candidate.is_file():
            return candidate
    if str(source).lower() not in shipped:
        if path.is_dir():
            raise InputError(
                f"the folder {source} has no {in_folder}. Name the folder of one run, which train "
                "printed when it began"
            )
        if path.suffix or len(path.parts) > 1:
            nearby = [str(other) for other in path.parent.glob(f"*{path.suffix}")]
            raise InputError(
                f"there is no {what} at {source}. {suggest(source, [*shipped, *nearby[:20]])}"
            )
    return shipped[choose(str(source), shipped, what)]
