"""`neuroevo.evolve`, `neuroevo.resume` and `neuroevo.load`. The commands call these too."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict, Unpack

from neuroevo.engines import Compute, ranks
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.imports import name_of
from neuroevo.runs import bundled, layout, tables, team
from neuroevo.runs.checkpoint import Checkpoint
from neuroevo.runs.defaults import experiment_for
from neuroevo.runs.evolution import FitnessFunction
from neuroevo.runs.experiment import Experiment
from neuroevo.runs.folder import RunFolder, is_run
from neuroevo.runs.loading import Source, load_checkpoint, load_experiment
from neuroevo.runs.progress import Progress
from neuroevo.runs.run import Run
from neuroevo.runs.runner import Callback, Runner
from neuroevo_envs.errors import InputError, choose

_LIMITS = ("generations", "max_env_steps", "target")
_CHANGED_IN_PLACE = (*_LIMITS, "engine", "description")
"""What a resume changes for the whole run, where any other change becomes a stage."""


class Options(TypedDict, total=False):
    """The keywords that `evolve` and `resume` share. Most are the flags of `train`."""

    generations: int | None
    target: float | None
    set: Mapping[str, Any] | None
    """Changes by dotted key, such as `{"env.rows": 12}`."""
    engine: str | None
    device: str
    threads: int | None
    max_seconds: float | None
    trust: bool
    fitness: FitnessFunction | None
    """A function to use in place of the fitness formula."""
    callback: Callback | None
    progress: bool
    """False prints nothing."""


def evolve(
    experiment: Source | Mapping[str, Any] | Experiment | None = None,
    *,
    env: str | None = None,
    seed: int | None = None,
    start: Source | None = None,
    out: Source | None = None,
    resume_if_exists: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Train an experiment, or any Gymnasium `env`, in a new run folder. `start` is `--from`."""
    if followed := _join_ranks(options):
        return followed
    changes = _changes(options) | _given(seed=seed, start=start and str(start))
    if fitness := options.get("fitness"):
        changes["fitness.function"] = name_of(fitness)
    if env and experiment:
        raise InputError("--env makes an experiment of its own. To change one's env, set env.id")
    source = experiment_for(env, changes) if env else experiment or bundled.DEFAULT_EXPERIMENT
    chosen = load_experiment(source, changes)
    path = None if out is None else Path(out).expanduser()
    if resume_if_exists and path is None:
        raise InputError("--resume-if-exists needs --out")

    trust = options.get("trust") or chosen.code  # the user has just named that code
    with _runner(chosen, options) as runner:
        if not (path and resume_if_exists and is_run(path)):
            return runner.start(chosen, path, _name(env or source), trust)
        with RunFolder(path) as folder:
            last = Checkpoint.read(path / layout.LAST, trust)
            check_same(last, chosen)
            limits = {name: getattr(chosen, name) for name in _LIMITS}
            return runner.resume(folder, last, _continued(last, limits))


def resume(run: Source, **options: Unpack[Options]) -> Run:
    """Continue a run exactly, to its own total or to `generations`. `set` becomes a stage."""
    if followed := _join_ranks(options):
        return followed
    path = Path(run).expanduser()
    path = path.parent if path.name == layout.LAST else path
    if not is_run(path):
        hint = " To start from a checkpoint, use --from." if path.is_file() else ""
        raise InputError(f"{run} is not a run folder: there is no {path / layout.LAST}.{hint}")
    with RunFolder(path) as folder:
        last = Checkpoint.read(path / layout.LAST, options.get("trust", False))
        changes = _changes(options)
        current = getattr(last.experiment.at(last.generation), "fitness", None)
        if (fitness := options.get("fitness")) and current and not current.function:
            changes["fitness.function"] = name_of(fitness)
        experiment = _continued(last, changes)
        with _runner(experiment, options) as runner:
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
    saved = load_checkpoint(checkpoint, trust)
    return saved.experiment.with_changes(set or {}).open(saved.require_agent(), compute)


def _join_ranks(options: Options) -> Run | None:
    """Under torchrun, connect. Any rank but 0 then follows the run to its end, and returns it."""
    compute = _compute(options, "auto")
    ranks.join(compute.device)
    return team.follow(compute, options.get("fitness")) if ranks.is_follower() else None


def _compute(options: Options, engine: str) -> Compute:
    device, threads = options.get("device", "cpu"), options.get("threads")
    return Compute.parse({"engine": engine, "device": device, "threads": threads})


def _changes(options: Options) -> dict[str, Any]:
    for name in options:
        choose(name, Options.__annotations__, "keyword")
    flags = _given(**{name: options.get(name) for name in ("generations", "target", "engine")})
    # Whoever asks for a number of generations gets them, whatever the experiment's step budget.
    lifted = {"max_env_steps": None} if "generations" in flags else {}
    return {**lifted, **(options.get("set") or {}), **flags}


@contextmanager
def _runner(experiment: Experiment, options: Options) -> Iterator[Runner]:
    if ranks.count() > 1 and not experiment.is_shared_by_ranks:
        raise InputError("this experiment runs in one process: start it without torchrun")
    compute = _compute(options, experiment.engine)
    with explaining_gpu_memory(), closing(Progress()) as bar:
        callbacks = (bar if options.get("progress", True) else None, options.get("callback"))
        chosen = tuple(each for each in callbacks if each)
        yield Runner(compute, options.get("max_seconds"), chosen, options.get("fitness"))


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


def check_same(last: Checkpoint, wanted: Experiment) -> None:
    theirs, ours = last.experiment.table(), wanted.table()
    ignored = (*_LIMITS, "description", "start")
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
    name = Path(experiment).stem if isinstance(experiment, str | Path) else "run"
    return name.rpartition(":")[2]
