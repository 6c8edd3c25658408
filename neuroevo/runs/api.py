"""`neuroevo.evolve`, `neuroevo.resume` and `neuroevo.load`. The commands call these too."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, overload

import gymnasium as gym

from neuroevo.engines import Compute, ranks
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.logs import layout
from neuroevo.logs.folder import RunFolder, is_run
from neuroevo.playing.agent import Agent
from neuroevo.problems.defaults import experiment_for
from neuroevo.problems.episodes.defaults.starts import suited_to_start
from neuroevo.protocol import tables
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs import bundled, followers, resuming
from neuroevo.runs.arguments import check_types
from neuroevo.runs.loading import (
    Source,
    import_to_open,
    load_checkpoint,
    load_experiment,
    load_start,
)
from neuroevo.runs.progress import Progress
from neuroevo.runs.run import Run
from neuroevo.runs.runner import Callback, Runner
from neuroevo.usercode.importing import trusting
from neuroevo.usercode.names import Given, code_among, label_of, name_of
from neuroevo_envs.core.errors import InputError, choose

MakeEnv = Callable[..., gym.Env[Any, Any]]
Kind = TypeVar("Kind")

_FLAGS = ("generations", "evaluations", "target", "engine")


class Options(TypedDict, total=False):
    """The keywords that `evolve` and `resume` share. Most are the flags of `train`."""

    generations: int | None
    evaluations: int | None
    """The total, for a run on a function."""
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
    descriptors: FitnessFunction | None
    """A function to use in place of `fitness.descriptors`."""
    callback: Callback | None
    progress: bool
    """False prints nothing."""


class LoadOptions(TypedDict, total=False):
    set: Mapping[str, Any] | None
    """Changes to its env, or code that has to be given again."""
    env: MakeEnv | None
    """The callable that its run was given, if that has no name to import it by."""
    member: int | None
    """One agent of the run's archive or front, in place of its best."""
    engine: str
    device: str
    threads: int | None
    trust: bool
    """Lets the checkpoint import the code that it names."""


def evolve(
    experiment: Source | Mapping[str, Any] | Experiment | None = None,
    *,
    env: str | MakeEnv | None = None,
    seed: int | None = None,
    start: Source | None = None,
    out: Source | None = None,
    resume_if_exists: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Train an agent, and write the run to a folder.

    Give either `experiment` or `env`. With neither, it trains the bundled `snake`.

    Args:
        experiment: A bundled name such as `"flappy"`, the path of a TOML file, a dict of the same
            shape, or what `load_experiment` returns.
        env: A Gymnasium id, or a function that makes a Gymnasium or PettingZoo env. The policy and
            the algorithm are then chosen to suit it.
        seed: Decides everything random in the run. By default the experiment's, which is usually 0.
        start: A checkpoint to start from, as with `train --from`.
        out: The run's folder. By default, a new one under `runs/`. A run is never overwritten.
        resume_if_exists: If `out` already holds this run, continue it.
        **options: The keywords below.

    Keyword Args:
        generations (int): The total to reach. It lifts the experiment's `max_env_steps`.
        evaluations (int): For an experiment on a function, the most points to score.
        target (float): Stop once the best agent scores this on the validation games.
        max_seconds (float): Stop after this much training. The run can be resumed.
        set (dict): Changes to settings, by dotted key, such as `{"env.rows": 12}`.
        fitness (Callable): A function in place of the fitness formula. It gets a dict of the games'
            results, each a float64 tensor [genomes, episodes]. It returns a value for each episode,
            or one for each genome.
        descriptors (Callable): For `novelty` and `map_elites`, a function in place of
            `fitness.descriptors`. It gets the same dict, and returns a tuple of such values.
        callback (Callable): Called with the `Run` before the first generation and after each. If it
            returns `True`, the run stops.
        engine (str): `"auto"`, which is the default, `"fused"` or `"torch"`.
        device (str): `"cpu"`, which is the default, or `"cuda"`.
        threads (int): By default, one for each core.
        trust (bool): Let a checkpoint or a run's `config.toml` import the code that it names.
        progress (bool): `False` prints nothing.

    Returns:
        The finished run. `run.best` is its best agent.

    Raises:
        InputError: For a wrong argument or setting, or if the env raises. Whole generations are
            saved first.

    Examples:
        >>> import neuroevo
        >>> run = neuroevo.evolve("flappy", generations=2, set={"env.gap": 120})
        >>> run.generations
        2
    """
    check_types(experiment=experiment, env=env, seed=seed, start=start, out=out)
    check_types(resume_if_exists=resume_if_exists, **options)
    changes = _changes(options) | _given(seed=seed, start=start and str(start))
    table = experiment if isinstance(experiment, Mapping) else {}
    if followed := _join_ranks(options, _code_in(tables.merged(table, changes | _naming(env)))):
        return followed
    changes |= _naming_fitness(options)
    if env and experiment:
        raise InputError(
            "--env makes an experiment of its own, so give either an experiment or --env. To "
            "change an experiment's env, set env.id"
        )
    path = None if out is None else Path(out).expanduser()
    if resume_if_exists and path is None:
        raise InputError("--resume-if-exists needs --out, the folder to look for the run in")
    source = experiment_for(env, changes) if env else experiment or bundled.default_experiment()
    chosen = load_experiment(source, changes, trust=options.get("trust", False))

    trust = options.get("trust") or chosen.code  # the user has just named that code
    with _runner(chosen, options) as runner:
        if not (path and resume_if_exists and is_run(path)):
            if env:
                saved = load_start(chosen, trust)
                chosen = suited_to_start(chosen, changes, saved, runner.compute, runner.fitness)
            run = runner.start(chosen, path, folder_name(env or source), trust)
        else:
            with RunFolder(path) as folder:
                last = Checkpoint.read(path / layout.LAST, trust, chosen.local_code)
                # Defaults may have changed since, so only what was asked for has to be the same.
                asked = resuming.as_asked(last, chosen, changes) if env else chosen
                resuming.check_same(last, asked)
                edited = resuming.with_edits(last, path / layout.CONFIG, trust, chosen.local_code)
                run = runner.resume(
                    folder, last, resuming.to_limits_of(edited, last.experiment, asked)
                )
    return _diagnosed(run, options)


def resume(run: Source, *, env: MakeEnv | None = None, **options: Unpack[Options]) -> Run:
    """Continue a run exactly as if it had never stopped.

    A checkpoint cannot name a lambda or a function in your script. Give such code again, as `env`,
    as `fitness`, or in `set`.

    Args:
        run: The run's folder, such as `run.path`.
        env: The function that makes its env, if that cannot be imported by name.
        **options: The keyword arguments of `evolve`. `generations` is the new total. Changes in
            `set`, or another `fitness`, hold from this generation on.

    Returns:
        The finished run.

    Raises:
        InputError: If the folder holds no run, another process is training it, or a change cannot
            be made during a run.

    Examples:
        >>> import neuroevo
        >>> run = neuroevo.evolve("flappy", generations=1)
        >>> neuroevo.resume(run.path, generations=2).generations
        2
    """
    check_types(run=run, env=env, **options)
    changes = _changes(options) | _naming(env)
    code = _code_in(changes)
    if followed := _join_ranks(options, code):
        return followed
    path = Path(run).expanduser()
    path = path.parent if path.name == layout.LAST else path
    if not is_run(path):
        hint = " To start from a checkpoint, use --from." if path.is_file() else ""
        raise InputError(f"{run} is not a run folder: there is no {path / layout.LAST}.{hint}")
    with RunFolder(path) as folder:
        last = Checkpoint.read(path / layout.LAST, options.get("trust", False), code)
        last = resuming.with_edits(last, path / layout.CONFIG, options.get("trust", False), code)
        experiment = resuming.with_changes(last, changes, {**code, **_naming_fitness(options)})
        with trusting(path / layout.LAST, options.get("trust", False), code):
            experiment.import_code()
        with _runner(experiment, options) as runner:
            resumed = runner.resume(folder, last, experiment)
    return _diagnosed(resumed, options)


@overload
def load(checkpoint: Source, **options: Unpack[LoadOptions]) -> Agent: ...
@overload
def load(checkpoint: Source, kind: type[Kind], **options: Unpack[LoadOptions]) -> Kind: ...
def load(checkpoint: Source, kind: type[Any] = object, **options: Unpack[LoadOptions]) -> Any:
    """Open a saved agent.

    Args:
        checkpoint: A checkpoint file, a run folder, which stands for its best agent, or the name of
            a shipped agent such as `"snake"`.
        kind: The class that you expect, such as `SeatedAgent`. It is checked, and tells a type
            checker what comes back.
        **options: The keywords below.

    Keyword Args:
        set (dict): Changes to its settings, such as `{"env.rows": 8}`. Also any class of yours that
            the checkpoint cannot import by name.
        env (Callable): The function that makes its env, if that cannot be imported by name.
        member (int): Open this agent of the run's archive or front, in place of its best.
        engine (str): `"auto"`, which is the default, `"fused"` or `"torch"`.
        device (str): `"cpu"`, which is the default, or `"cuda"`.
        threads (int): By default, one for each core.
        trust (bool): Let the checkpoint import the code that it names, such as your env.

    Returns:
        An `Agent`. A run of self-play gives a `SeatedAgent`, a run on a function a `Solution`, and
            the meadow a `SavedMeadow`.

    Raises:
        InputError: If there is no such checkpoint, it is damaged, or it names code and is not
            trusted.

    Examples:
        >>> import neuroevo
        >>> agent = neuroevo.load("flappy", set={"env.pipes": 5})
        >>> agent.evaluate(episodes=10).mean
        5.0
    """
    check_types(checkpoint=checkpoint, kind=kind, **options)
    for name in options:
        choose(name, LoadOptions.__annotations__, "keyword")
    compute = _compute(options, options.get("engine", "auto"))
    changes, member = (
        {**(options.get("set") or {}), **_naming(options.get("env"))},
        options.get("member"),
    )
    in_folder = layout.BEST if member is None else layout.LAST
    saved = load_checkpoint(
        checkpoint, options.get("trust", False), _code_in(changes), in_folder=in_folder
    )
    experiment = saved.experiment.with_changes(changes)
    import_to_open(experiment, Path(checkpoint), options.get("trust", False), changes)
    with saved.taken_apart():
        snapshot = saved.require_agent() if member is None else saved.member(member)
        opened = experiment.open(snapshot, compute)
    if not isinstance(opened, kind):
        raise InputError(f"{checkpoint} opens as {type(opened).__name__}, not {kind.__name__}")
    return opened


def _diagnosed(run: Run, options: Options) -> Run:
    if options.get("progress", True) and run.diagnosis:
        print(run.diagnosis, file=sys.stderr)
    return run


def _join_ranks(options: Options, code: Given) -> Run | None:
    """Under torchrun, connect. Any rank but 0 then follows the run to its end, and returns it."""
    compute = _compute(options, "auto")
    ranks.join(compute.device)
    return followers.follow(compute, options.get("fitness"), code) if ranks.is_follower() else None


def _code_in(changes: Mapping[str, Any]) -> Given:
    return code_among(tables.flattened(changes))


def _naming(env: object) -> dict[str, Any]:
    return {"env.entry_point": env} if callable(env) else {}


def _naming_fitness(options: Options) -> dict[str, Any]:
    function = options.get("fitness")
    if function is not None and not callable(function):
        raise InputError(
            f"fitness takes a function. For a formula, set fitness.formula = {function!r}"
        )
    return {"fitness.function": label_of(function)} if function else {}


def _compute(options: Options | LoadOptions, engine: str) -> Compute:
    device, threads = options.get("device", "cpu"), options.get("threads")
    return Compute.parse({"engine": engine, "device": device, "threads": threads})


def _changes(options: Options) -> dict[str, Any]:
    for name in options:
        choose(name, Options.__annotations__, "keyword")
    flags = _given(**{name: options.get(name) for name in _FLAGS})
    # Whoever asks for a number of generations gets them, whatever the experiment's step budget.
    lifted = {"max_env_steps": None} if "generations" in flags else {}
    flags |= _given(**{"fitness.describe": options.get("descriptors")})
    return {**lifted, **(options.get("set") or {}), **flags}


@contextmanager
def _runner(experiment: Experiment, options: Options) -> Iterator[Runner]:
    if ranks.count() > 1 and not experiment.is_shared_by_ranks:
        raise InputError("this experiment runs in one process: start it without torchrun")
    compute = _compute(options, experiment.engine)
    with explaining_gpu_memory(), closing(Progress()) as bar:
        callbacks = (bar if options.get("progress", True) else None, options.get("callback"))
        chosen = tuple(each for each in callbacks if each)
        is_watched = bool(options.get("callback"))
        yield Runner(
            compute, options.get("max_seconds"), chosen, options.get("fitness"), is_watched
        )


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def folder_name(source: object) -> str:
    named = name_of(source) if callable(source) else source
    name = Path(named).stem if isinstance(named, str | Path) else "run"
    return re.sub(r"[^\w.+-]", "", name.rpartition(":")[2]) or "run"
