"""More work and more processes: ten times the run, and two ranks against one."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_ratios

PEAK_MEMORY = """
import atexit, resource, runpy, sys
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr))
runpy.run_module("neuroevo.train", run_name="__main__", alter_sys=True)
"""
# Without variation or selection pressure, the games stay equally long however large the run is.
BASE = {
    "algorithm.population": 2000,
    "fitness.episodes": 1,
    "generations": 100,
    "algorithm.mutation_rate": 0,
    "algorithm.crossover": "none",
}
ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}


def train(launcher: list[str], *arguments: str) -> tuple[dict[str, float], str]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--threads", "1", "--json", "--out", str(Path(folder, "run"))]
        line = [sys.executable, *launcher, *arguments, *flags]
        done = subprocess.run(line, env=ON_LOOPBACK, check=True, capture_output=True, text=True)
    return json.loads(done.stdout), done.stderr


def compare_sizes() -> None:
    print(
        "| `snake-classic`, from its champion | seconds | ratio | peak MB |\n|---|---:|---:|---:|"
    )
    baseline = None
    for key in (None, "algorithm.population", "fitness.episodes", "generations"):
        settings = BASE | ({key: 10 * BASE[key]} if key else {})
        changes = [part for each in settings.items() for part in ("--set", "{}={}".format(*each))]
        start = ["snake-classic", "--from", "snake-classic"]
        result, log = train(["-c", PEAK_MEMORY], *start, *changes)
        seconds, baseline = result["seconds"], baseline or result["seconds"]
        name = f"10 × {key}" if key else "2,000 genomes, 1 episode, 100 generations"
        megabytes = int(log.split()[-1]) / 1024
        print(
            f"| {name} | {seconds:.1f} | {seconds / baseline:.1f}× | {megabytes:.0f} |", flush=True
        )
    print()


def compare_ranks() -> None:
    def steps_a_second(ranks: int) -> float:
        torchrun = ["-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
        launcher = [*torchrun, "--nproc-per-node", str(ranks), "-m", "neuroevo.train"]
        result, _ = train(launcher, "snake", "--generations", "750")
        return result["env_steps"] / result["seconds"]

    measured = {"1 rank": steps_a_second(1), "2 ranks": steps_a_second(2)}
    print_ratios("750 generations of `snake`, one thread a rank", "steps/s", measured)


def main() -> None:
    compare_sizes()
    compare_ranks()
