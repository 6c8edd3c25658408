"""A whole process that solves CartPole, on one core, against one that only imports its libraries.

`python -m benchmarks.startup CHECKOUT` also times another checkout's, such as an earlier commit.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import medians, one_core
from neuroevo.text.table import text_table

IMPORTS = "-c", "import torch, numba, gymnasium"
TRAIN = "-m", "neuroevo.train", "--env", "CartPole-v1", "--target", "475", "--out"
ROUNDS, COLD_ROUNDS = 3, 1


def seconds(checkout: Path, kernels: str | None, *, trains: bool = True) -> float:
    """With no folder of `kernels`, it starts cold. Bytecode is kept, as it is once installed."""
    with tempfile.TemporaryDirectory() as scratch:
        own = {"NUMBA_CACHE_DIR": kernels or scratch, "PYTHONDONTWRITEBYTECODE": ""}
        variables = os.environ | own | {"PYTHONPATH": str(checkout / "envs")}
        line = [sys.executable, *((*TRAIN, f"{scratch}/run") if trains else IMPORTS)]
        start = time.perf_counter()
        subprocess.run(line, cwd=checkout, env=variables, check=True, capture_output=True)
        return time.perf_counter() - start


def main(*others: Path) -> None:
    here = Path(__file__).parents[1]
    checkouts = {"": here} | {f", in {each}": each.absolute() for each in others}
    with tempfile.TemporaryDirectory() as kernels, one_core():
        warm = {
            "Importing torch, numba and Gymnasium": lambda: seconds(here, kernels, trains=False)
        }
        cold = {}
        for label, checkout in checkouts.items():
            warm[f"Warm{label}"] = lambda checkout=checkout: seconds(checkout, kernels)
            cold[f"Cold{label}"] = lambda checkout=checkout: seconds(checkout, None)
            seconds(checkout, kernels)
        times = medians(warm, ROUNDS) | medians(cold, COLD_ROUNDS)
    imports = next(iter(times.values()))
    rows = [[name, f"{each:.2f}", f"{each / imports:.2f}×"] for name, each in times.items()]
    print(text_table(["`train --env CartPole-v1`", "seconds", "ratio"], rows, markdown=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
