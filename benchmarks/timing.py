"""Measuring rates, and printing them side by side."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import neuroevo
from neuroevo.engines.compute import torch_threads
from neuroevo.runs.run import Run
from neuroevo.text.table import text_table

# A child's `ru_maxrss` starts at its parent's, so the peak is read from Linux's own account.
_TRAIN_THEN_PRINT_STATUS = """
import pathlib, runpy, sys
runpy.run_module("neuroevo.train", run_name="__main__", alter_sys=True)
print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr)
"""


def medians(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of what each side measures. They take turns, so a slow spell hits all alike."""
    measured: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            measured[name].append(side())
    return {name: statistics.median(values) for name, values in measured.items()}


def rates(
    works: Mapping[str, Callable[[], float]],
    rounds: int = 5,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The median rate of each work, which returns how many units it did. Each runs once untimed."""

    def rate(work: Callable[[], float]) -> float:
        start = clock()
        units = work()
        return units / (clock() - start)

    for work in works.values():
        work()
    return medians({name: partial(rate, work) for name, work in works.items()}, rounds)


def fastest(works: Mapping[str, Callable[[], float]]) -> dict[str, Callable[[], float]]:
    """Only the work with the highest rate, so that a peer is shown at its best."""
    tried = rates(works, rounds=2, clock=time.process_time)
    return {(name := max(tried, key=tried.__getitem__)): works[name]}


def repeated(step: Callable[[], object], times: int) -> Callable[[], int]:
    """A work for `rates`."""

    def work() -> int:
        for _ in range(times):
            step()
        return times

    return work


def print_ratios(title: str, unit: str, measured: Mapping[str, float]) -> None:
    """A Markdown table of rates, and their ratios to the first."""
    baseline = next(iter(measured.values()))
    rows = [
        [name, f"{rate:,.{0 if rate >= 100 else 2}f}", f"{rate / baseline:,.2f}×"]
        for name, rate in measured.items()
    ]
    print(text_table([title, unit, "ratio"], rows, markdown=True), end="\n\n", flush=True)


def scratch_run(experiment: Any, changes: Mapping[str, Any] | None = None, **options: Any) -> Run:
    """Train quietly on one thread, in a folder that is then deleted."""
    with tempfile.TemporaryDirectory() as out:
        return neuroevo.evolve(
            experiment, set=changes, out=out, threads=1, progress=False, **options
        )


def training(env: str, changes: Mapping[str, Any]) -> Callable[[], int]:
    """A work for `rates`: all of `evolve(env=...)`, but for TensorBoard's picture of the best."""
    return lambda: scratch_run(None, {"pictures": False, **changes}, env=env).env_steps


def train_command(*arguments: str, ranks: int | None = None) -> dict[str, Any]:
    """The JSON of `train` in a new process, with its peak `megabytes`, or under torchrun."""
    torchrun = ["-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node"]
    alone = ["-c", _TRAIN_THEN_PRINT_STATUS]
    launcher = [*torchrun, str(ranks), "-m", "neuroevo.train"] if ranks else alone
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, *launcher, *arguments, "--json", "--out", out]
        variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        done = subprocess.run(line, env=variables, check=True, capture_output=True, text=True)
    peak = re.search(r"VmHWM:\s*(\d+) kB", done.stderr)
    return json.loads(done.stdout) | ({"megabytes": int(peak[1]) / 1024} if peak else {})


def training_rates(commands: Mapping[str, Callable[[], dict[str, Any]]]) -> dict[str, float]:
    """The median steps a second that each `train_command` reports, over three runs."""

    def rate(command: Callable[[], dict[str, Any]]) -> float:
        result = command()
        return result["env_steps"] / result["seconds"]

    return medians({name: partial(rate, each) for name, each in commands.items()}, rounds=3)


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and each that it starts, to one core. Linux only."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with torch_threads(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
