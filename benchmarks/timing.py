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
from typing import Any

import neuroevo
from neuroevo.engines.compute import torch_threads
from neuroevo.runs.run import Run

# A child's `ru_maxrss` starts at its parent's, so the peak is read from Linux's own account.
_TRAIN_THEN_PRINT_STATUS = """
import pathlib, runpy, sys
runpy.run_module("neuroevo.train", run_name="__main__", alter_sys=True)
print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr)
"""


def rates(works: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """The median rate of each work, which returns how many units it did.

    Each runs once untimed. They then take turns, so that a slow spell hits all alike.
    """
    measured: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work()
    for _ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            units = work()
            measured[name].append(units / (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in measured.items()}


def print_ratios(title: str, unit: str, measured: Mapping[str, float]) -> None:
    """A Markdown table of rates, and their ratios to the first."""
    baseline = next(iter(measured.values()))
    print(f"| {title} | {unit} | ratio |\n|---|---:|---:|")
    for name, rate in measured.items():
        print(f"| {name} | {rate:,.{0 if rate >= 100 else 2}f} | {rate / baseline:,.2f}× |")
    print(flush=True)


def scratch_run(experiment: Any, changes: Mapping[str, Any] | None = None, **options: Any) -> Run:
    """Train quietly on one thread, in a folder that is then deleted."""
    with tempfile.TemporaryDirectory() as out:
        return neuroevo.evolve(
            experiment, set=changes, out=out, threads=1, progress=False, **options
        )


def train_command(*arguments: str, ranks: int | None = None) -> dict[str, Any]:
    """The JSON of `train` in a new process, with its peak `megabytes`, or under torchrun."""
    torchrun = ["-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node"]
    alone = ["-c", _TRAIN_THEN_PRINT_STATUS]
    launcher = [*torchrun, str(ranks), "-m", "neuroevo.train"] if ranks else alone
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, *launcher, *arguments, "--json", "--out", out]
        on_loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        done = subprocess.run(line, env=on_loopback, check=True, capture_output=True, text=True)
    peak = re.search(r"VmHWM:\s*(\d+) kB", done.stderr)
    return json.loads(done.stdout) | ({"megabytes": int(peak[1]) / 1024} if peak else {})


def training_rates(commands: Mapping[str, Callable[[], dict[str, Any]]]) -> dict[str, float]:
    """The median steps a second that each `train_command` reports. They take turns, three times."""
    measured: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            result = command()
            measured[name].append(result["env_steps"] / result["seconds"])
    return {name: statistics.median(values) for name, values in measured.items()}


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
