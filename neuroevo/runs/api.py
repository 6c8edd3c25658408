"""`neuroevo.evolve`, `neuroevo.resume` and `neuroevo.load`. The commands call these too."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from neuroevo.engines import Compute
from neuroevo.runs import bundled, layout, tables
from neuroevo.runs.checkpoint import Checkpoint
from neuroevo.runs.experiment import Experiment
from neuroevo.runs.folder import RunFolder, is_run
from neuroevo.runs.loading import Source, load_checkpoint, load_experiment
from neuroevo.runs.progress import Progress
from neuroevo.runs.runner import Callback, Run, Runner
from neuroevo_envs.errors import InputError

_CHANGED_IN_PLACE = ("generations", "engine", "description")
"""What a resume changes for the whole run, where any other change becomes a stage."""


def evolve(
    experiment: Source | Mapping[str, Any] | Experiment = bundled.DEFAULT_EXPERIMENT,
    *,
    generations: int | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    start: Source | None = None,
    out: Source | None = None,
    resume_if_exists: bool = False,
    engine: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
    max_seconds: float | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Run:
    """Train in a new run folder. The keywords are `train`'s flags, and `start` is its `--from`."""
    flags = _given(generations=generations, seed=seed, engine=engine, start=start and str(start))
    chosen = load_experiment(experiment, {**(set or {}), **flags})
    path = None if out is None else Path(out).expanduser()
    if resume_if_exists and path is None:
        raise InputError("--resume-if-exists needs --out")
    with _runner(chosen, device, threads, max_seconds, callback, progress) as runner:
        if not (path and resume_if_exists and is_run(path)):
            return runner.start(chosen, path, _name(experiment))
        with RunFolder(path) as folder:
            last = Checkpoint.read(path / layout.LAST)
            _check_same(last, chosen)
            return runner.resume(
                folder, last, _continued(last, {"generations": chosen.generations})
            )


def resume(
    run: Source,
    *,
    generations: int | None = None,
    set: Mapping[str, Any] | None = None,
    engine: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
    max_seconds: float | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Run:
    """Continue a run exactly, to its own total or to `generations`. `set` becomes a stage."""
    path = Path(run).expanduser()
    path = path.parent if path.name == layout.LAST else path
    if not is_run(path):
        hint = " To start from a checkpoint, use --from." if path.is_file() else ""
        raise InputError(f"{run} is not a run folder: there is no {path / layout.LAST}.{hint}")
    with RunFolder(path) as folder:
        last = Checkpoint.read(path / layout.LAST)
        experiment = _continued(
            last, {**(set or {}), **_given(generations=generations, engine=engine)}
        )
        with _runner(experiment, device, threads, max_seconds, callback, progress) as runner:
            return runner.resume(folder, last, experiment)


def load(
    checkpoint: Source,
    *,
    set: Mapping[str, Any] | None = None,
    engine: str = "auto",
    device: str = "cpu",
    threads: int | None = None,
    trust: bool = False,
) -> Any:
    """The `Agent` in a file, a run folder or a shipped checkpoint. `set` changes its env.

    `trust` lets a checkpoint import the code that it names.
    """
    compute = Compute.parse({"engine": engine, "device": device, "threads": threads})
    saved = load_checkpoint(checkpoint)
    return saved.experiment.with_changes(set or {}).open(saved.require_agent(), compute)


@contextmanager
def _runner(
    experiment: Experiment,
    device: str,
    threads: int | None,
    max_seconds: float | None,
    callback: Callback | None,
    progress: bool,
) -> Iterator[Runner]:
    compute = Compute.parse({"engine": experiment.engine, "device": device, "threads": threads})
    with closing(Progress()) as bar:
        callbacks = (bar if progress else None, callback)
        yield Runner(compute, max_seconds, tuple(each for each in callbacks if each))


def _continued(last: Checkpoint, changes: Mapping[str, Any]) -> Experiment:
    """The experiment of a run that goes on with these changes."""
    changes = tables.merged({}, changes)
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


def _check_same(last: Checkpoint, wanted: Experiment) -> None:
    theirs, ours = last.experiment.table(), wanted.table()
    ignored = ("generations", "description", "start")
    if differing := [
        key for key in theirs | ours if key not in ignored and theirs.get(key) != ours.get(key)
    ]:
        raise InputError(
            f"{last.path} is from a run with another {' and '.join(differing)}. Continue it as it "
            "is with --resume, or choose another --out"
        )


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _name(experiment: object) -> str:
    return Path(experiment).stem if isinstance(experiment, str | Path) else "run"
