"""`neuroevo.minimize` and `neuroevo.maximize`, which write an experiment and `evolve` it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.algorithms.arguments import numbers, whole_number
from neuroevo.algorithms.box import Array, checked_bounds, refuse_pairs
from neuroevo.engines import Compute, ranks
from neuroevo.engines.compute import torch_threads
from neuroevo.logs import layout
from neuroevo.logs.folder import check_unused, is_run
from neuroevo.problems.functions.caller import Caller
from neuroevo.problems.functions.experiment import FunctionExperiment
from neuroevo.problems.functions.modules import evolved_in
from neuroevo.problems.functions.solution import Solution
from neuroevo.problems.functions.spaces import Space
from neuroevo.problems.functions.stored_ranges import StoredRange
from neuroevo.problems.functions.worker import fingerprint_of
from neuroevo.protocol import tables
from neuroevo.protocol.experiment import MAX_GENERATIONS, Experiment
from neuroevo.runs.api import evolve
from neuroevo.runs.arguments import check_types
from neuroevo.runs.loading import Source
from neuroevo.runs.run import Run
from neuroevo.runs.runner import Callback
from neuroevo_envs.core.errors import InputError, choose, shown
from neuroevo_envs.core.settings import read_toml

Function = Callable[..., Any]
Table = dict[str, Any]

_OF_EVOLVE = ("out", "resume_if_exists", "max_seconds", "threads", "device", "callback", "progress")
_COUNTS = ("objectives", "descriptor_count")


class SearchOptions(TypedDict, total=False):
    bounds: Any
    constraints: Function | None
    descriptors: Function | None
    objectives: int | None
    noisy: bool
    batched: bool
    data: Iterable[Any] | None
    validation: Iterable[Any] | None
    evaluations: int | None
    generations: int | None
    target: float | None
    seed: int | None
    set: Mapping[str, Any] | None
    out: Source | None
    resume_if_exists: bool
    max_seconds: float | None
    threads: int | None
    device: str
    callback: Callback | None
    progress: bool


def minimize(function: Function, over: Any, /, **options: Unpack[SearchOptions]) -> Run[Solution]:
    """Search for the input that gives `function` its lowest value.

    Args:
        function: Takes a point and returns a number. NaN counts as worst. If it returns several
            numbers, the run keeps the best trade-offs between them.
        over: What to search. It is an array or a tensor to start from, a dict of `Float`, `Int` and
            `Choice` ranges, or a `torch.nn.Module`, which is copied. The function gets a point of
            the same kind.
        **options: The keywords below. Also `out`, `resume_if_exists`, `seed`, `generations`,
            `target`, `max_seconds`, `threads`, `device`, `callback`, `progress` and `set`, as in
            `evolve`.

    Keyword Args:
        evaluations (int): The most points to score. If you give no limit, it is 10,000 for each
            number, up to a million; 100 for each range; or 400,000 for a module, and 20,000 for one
            of 262,144 weights or more.
        bounds (tuple): `(low, high)`, as two numbers or two arrays of the start's shape. `None` or
            `inf` leaves a side open. The function never sees a point outside.
        constraints (Callable): Takes a point and returns numbers, which must all be at most 0.
        noisy (bool): The same point may give different values. The best is then chosen by repeated
            calls.
        batched (bool): The functions take all points at once, [population, ...], and return a row
            for each.
        data (Iterable): Batches for a module. The function is then called as `function(module,
            batch)`.
        validation (Iterable): Batches on which the best module is chosen.
        descriptors (Callable): Takes a point and returns numbers that describe it. The run then
            keeps an archive, with the best point of each kind.
        objectives (int): How many numbers the function returns. Only a module needs it said.

    Returns:
        The run. `run.best.solution` is the best point, and `run.best.value` is its value.

    Raises:
        InputError: For a wrong argument, or if a function raises. The run can then be resumed.

    Examples:
        >>> import neuroevo
        >>> run = neuroevo.minimize(lambda x: x @ x, [1.0, 1.0], bounds=(-5, 5), evaluations=20)
        >>> run.best.value <= 2
        True
    """
    return _search("minimize", function, over, dict(options))


def maximize(function: Function, over: Any, /, **options: Unpack[SearchOptions]) -> Run[Solution]:
    """Search for the input that gives `function` its highest value.

    Args:
        function: Takes a point and returns a number.
        over: An array or a tensor to start from, a dict of ranges, or a `torch.nn.Module`.
        **options: The keyword arguments of `minimize`.

    Returns:
        The run. `run.best.solution` is the best point, and `run.best.value` is its value.

    Raises:
        InputError: For a wrong argument, or if a function raises. The run can then be resumed.

    Examples:
        >>> import neuroevo
        >>> run = neuroevo.maximize(lambda x: -x @ x, [1.0, 1.0], evaluations=20)
        >>> run.best.value >= -2
        True
    """
    return _search("maximize", function, over, dict(options))


class _Given:
    """Something that Python gave, as code that an experiment can name."""

    def __init__(self, thing: Any) -> None:
        self._thing = thing

    def __call__(self) -> Any:
        return self._thing


def _search(goal: str, function: Function, over: Any, options: Table) -> Run[Solution]:
    for name in options:
        if choose(name, SearchOptions.__annotations__, "keyword") != name:
            raise InputError(f"unknown keyword {name!r}. Did you mean {name.lower()!r}?")
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(count := options.get("evaluations"), float) and count.is_integer():
        options["evaluations"] = int(count)  # as in 1e6
    check_types(**options)
    running = {name: options.pop(name) for name in _OF_EVOLVE if name in options}
    held = next(over.parameters(), None) if isinstance(over, nn.Module) else over
    if isinstance(held, Tensor) and held.is_cuda:
        running.setdefault("device", "cuda")
    if "max_seconds" in running and "evaluations" not in options:
        options.setdefault("generations", MAX_GENERATIONS)  # in place of the usual budget
    table = _table(goal, function, over, options)
    if ranks.is_follower():
        return cast(Run[Solution], evolve(table, **running))
    counts, calls = _counts(table, running)
    experiment = cast(FunctionExperiment, Experiment.from_table(table | counts))
    experiment.first_calls.extend(calls)
    return cast(Run[Solution], evolve(experiment, **running))


def _table(goal: str, function: Function, over: Any, options: Table) -> Table:
    for name, code in ({"function": function} | options).items():
        if name in ("function", "constraints", "descriptors") and not callable(code):
            raise InputError(f"{name} should be a function, not {shown(code)}")
    table = {"evolution": "function", "goal": goal, "function": function} | _searched(over)
    if (bounds := options.pop("bounds", None)) is not None:
        refuse_pairs(bounds, _size(over))
        table["bounds"] = [_brief(end) for end in checked_bounds(bounds, _size(over))]
    for name in options.keys() & {"data", "validation"}:
        options[name] = _Given(options[name])
    for name in options.keys() & {"evaluations", "objectives", "generations", "seed"}:
        options[name] = whole_number(options[name], name)
    return tables.merged(table, {**options.pop("set", {}), **options})


def _searched(over: Any) -> Table:
    if isinstance(over, nn.Module):
        return {"module": over}
    if isinstance(over, Mapping):
        if not over:
            raise InputError("the dict of ranges is empty")
        ranges = [StoredRange.of(name, span) for name, span in over.items()]
        objects = {"objects": _Given(dict(over))} if any(r.has_objects for r in ranges) else {}
        return {"ranges": [each.model_dump(exclude_none=True) for each in ranges]} | objects
    start = numbers(over, "the start", torch.float64, torch.device("cpu")).numpy()
    if not (start.size and start.ndim and np.isfinite(start).all()):
        raise InputError(f"the start should be an array of finite numbers, not {shown(over)}")
    dtype = str(getattr(over, "dtype", "")).removeprefix("torch.")
    if not dtype.endswith(("float16", "float32", "float64")):
        dtype = "float32" if isinstance(over, Tensor) else "float64"
    form = {"shape": list(start.shape), "dtype": dtype, "tensor": isinstance(over, Tensor)}
    return {"initial": _brief(start.reshape(-1))} | form


def _size(over: Any) -> int:
    if isinstance(over, Mapping):
        raise InputError("ranges have their own bounds, so leave bounds out")
    if not isinstance(over, nn.Module):
        return numbers(over, "the start", torch.float64, None).numel()
    return sum(each.numel() for each in evolved_in(over).values())


def _brief(values: Array) -> Any:
    return float(values[0]) if (values == values[0]).all() else values.tolist()


def _counts(table: Table, running: Table) -> tuple[Table, list[tuple[Array, int]]]:
    """How many values and descriptors there are, and any call that it took to find out.

    That call is the run's first, so all else is checked before it.
    """
    out = Path(running["out"]).expanduser() if "out" in running else None
    if out and running.get("resume_if_exists") and is_run(out) and (out / layout.CONFIG).exists():
        stored = read_toml(out / layout.CONFIG)
        return {name: stored[name] for name in _COUNTS if name in stored.keys() - table}, []
    if out and not running.get("resume_if_exists"):
        check_unused(out)
    device = Compute.parse({k: running[k] for k in running.keys() & {"device", "threads"}}).device
    asked = tables.get(table, "algorithm", {})
    kind = tables.get(asked, "kind") if isinstance(asked, Mapping) else None
    plain = {k: v for k, v in table.items() if k.lower() not in (*_COUNTS, "algorithm", "stages")}
    counted = {"descriptor_count": 1} if "descriptors" in table else {}
    draft = cast(FunctionExperiment, Experiment.from_table(plain | counted))
    if draft.module and not draft.descriptors:  # its start is called in the run, on validation
        return {}, []
    draft.import_code()
    space, caller = draft.new_space(device), draft.new_caller(is_counted=False)
    with torch_threads(1):
        if draft.module:
            return _descriptors_of_module(caller, space), []
        code = fingerprint_of(caller)
        parts = caller.probe(space, space.start, batched=draft.batched)
    values = len(parts[0])
    if caller.descriptors:
        counts = {"objectives": values, "descriptor_count": len(parts[1])}
    elif str(kind).lower() == "map_elites":
        counts = {"objectives": 1, "descriptor_count": values - 1}
    else:
        counts = {"objectives": values - table.get("descriptor_count", 0)}
    if table.get("objectives", counts["objectives"]) != counts["objectives"]:
        raise InputError(f"objectives is {table['objectives']}, but the function gave {values}")
    return counts, [(np.concat(parts), code)]


def _descriptors_of_module(caller: Caller, space: Space) -> Table:
    assert caller.descriptors
    describing = Caller(caller.descriptors, None, None, None, None)
    with torch.no_grad():
        return {"descriptor_count": len(describing.probe(space, space.start, batched=False)[0])}
