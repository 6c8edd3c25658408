"""Whole runs on one core against the last release, which is taken from the git history."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.timing import one_core
from neuroevo.text.table import text_table

COMMIT = "e1b70bc"
ROUNDS, SECONDS = 5, 1.2
EXPERIMENTS = "snake snake-classic walker walker-classic arena arena-tuned organisms organisms-contest"

# Each side is one process, which trains whatever a line of its stdin asks for.
_TRAINER = """
import json, sys, tempfile, warnings, neuroevo
warnings.simplefilter("ignore")
for line in sys.stdin:
    with tempfile.TemporaryDirectory() as out:
        run = neuroevo.evolve(**json.loads(line), out=out, threads=1, progress=False)
    print(run.generations, run.env_steps / run.seconds, flush=True)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, one_core(), ExitStack() as stack:
        archive, release = Path(scratch, "release.zip"), Path(scratch, "release")
        subprocess.run(["git", "archive", COMMIT, "--output", archive], check=True)
        with zipfile.ZipFile(archive) as files:
            files.extractall(release)
        sides = [stack.enter_context(_trainer(each)) for each in (release, Path.cwd())]
        rows = [[name, *_compare(sides, name)] for name in EXPERIMENTS.split()]
    print(text_table(["train", f"steps/s at {COMMIT}", "now", "ratio"], rows, markdown=True))


def _trainer(checkout: Path) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-c", _TRAINER],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout / "envs")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _compare(sides: list["subprocess.Popen[str]"], experiment: str) -> list[str]:
    """A first run compiles, and finds how many generations fill a round. Then they alternate."""
    options: dict[str, Any] = {"experiment": experiment, "set": {"pictures": False}}
    (generations, _), _ = (_train(side, options | {"max_seconds": SECONDS}) for side in sides)
    options |= {"generations": int(generations)}
    rates = [[_train(side, options)[1] for side in sides] for _ in range(ROUNDS)]
    then, now = map(statistics.median, zip(*rates, strict=True))
    return [f"{then:,.0f}", f"{now:,.0f}", f"{statistics.median(b / a for a, b in rates):.2f}×"]


def _train(side: "subprocess.Popen[str]", options: dict[str, Any]) -> list[float]:
    assert side.stdin
    assert side.stdout
    print(json.dumps(options), file=side.stdin, flush=True)
    return [float(each) for each in side.stdout.readline().split()]
