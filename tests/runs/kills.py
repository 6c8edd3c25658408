"""Kills runs of every algorithm and way of evolving, resumes them, and prints the outcomes as JSON.

    python -m tests.runs.kills --writing 496 --anytime 496 --cold 8

Most runs are forked from this process, since importing torch for each would take an hour.
"""

import itertools
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import tomli_w
import tyro

import neuroevo
from neuroevo.algorithms import ALGORITHMS
from neuroevo.logs import board, folder, layout, metrics
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.protocol import files, world
from neuroevo.runs import bundled, recorder, runner
from tests import quick
from tests.runs.outcomes import contents

WRITERS = {module.__file__ for module in (board, files, folder, metrics, recorder, runner)}
SHORT = {"generations": 4, "pictures": False, "champion_every": 2, "milestones": False}


def experiments():
    found = {}
    for kind in ALGORITHMS:
        small = {"algorithm.kind": kind, "algorithm.population": 8, "env.max_episode_steps": 30}
        small |= {"fitness.episodes": 1, "validation.episodes": 2, "validation.every": 2}
        found[kind] = neuroevo.load_experiment(experiment_for("CartPole-v1", small), small)
    for name in bundled.experiments():
        if "evolution" in bundled.experiments()[name].read_text("utf-8"):
            experiment = neuroevo.load_experiment(name, quick.changes(name))
            found.setdefault(experiment.evolution, experiment)
    assert found.keys() >= world.installed().evolutions.keys() - {"ask_tell"}
    started = quick.changes("snake-classic") | {"start": "snake-classic"}
    found["ask_tell"] = neuroevo.load_experiment("snake-classic", started)
    return {name: experiment.with_changes(SHORT) for name, experiment in found.items()}


def train(experiment, out):
    neuroevo.evolve(experiment, out=out, threads=1, progress=False, resume_if_exists=True)


def train_line_by_line(experiment, out, at_line=None, number=None):
    """Signals itself before one of the lines that write. Returns how many there were."""
    lines = itertools.count()

    def on_line(*_):
        if next(lines) == at_line:
            os.kill(os.getpid(), number)
        return on_line

    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename in WRITERS else None)
    try:
        train(experiment, out)
    finally:
        sys.settrace(None)
    return next(lines)


def command_and_env(experiment, out):
    """For a new process with a kernel cache of its own, which is empty at first."""
    out.with_suffix(".toml").write_text(tomli_w.dumps(experiment.table()), "utf-8")
    line = [sys.executable, "-m", "neuroevo.train", out.with_suffix(".toml"), "--out", out]
    env = os.environ | {"NUMBA_CACHE_DIR": str(out.with_suffix(".cache"))}
    return [*line, "--threads=1", "--resume-if-exists"], env


def train_cold(experiment, out):
    """Returns the processor time that it took."""
    line, env = command_and_env(experiment, out)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(line, env=env, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def become_command(experiment, out):
    line, env = command_and_env(experiment, out)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.execve(line[0], line, env)


def was_stopped(work, after_seconds=0):
    """The timer counts processor time and outlasts `exec`. Nothing handles its fatal signal."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    with suppress(BaseException):
        signal.setitimer(signal.ITIMER_PROF, after_seconds)
        work()
        os._exit(0)
    os._exit(1)


def progress_of(out):
    if list(out.rglob(f"{files.PARTIAL_PREFIX}*")):
        return "inside a save"
    if (out / layout.LAST).exists():
        return "between saves"
    return "compiling" if out.with_suffix(".cache").exists() else "starting"


class Subject:
    def __init__(self, experiment, home, chance):
        self._experiment, self._home, self._chance = experiment, home, chance
        self._lines = train_line_by_line(experiment, self._new_folder())
        started = time.process_time()
        train(experiment, unbroken := self._new_folder())
        self._seconds, self._expected = time.process_time() - started, contents(unbroken)

    def signal_while_writing(self, number):
        out, line = self._new_folder(), self._chance.randrange(self._lines)
        assert was_stopped(partial(train_line_by_line, self._experiment, out, line, number))
        return self._outcome(out, train)

    def kill_at_any_time(self):
        while True:
            out, seconds = self._new_folder(), self._chance.random() * self._seconds
            if was_stopped(partial(train, self._experiment, out), seconds):
                return self._outcome(out, train)

    def kill_cold(self, seconds):
        while not was_stopped(
            partial(become_command, self._experiment, out := self._new_folder()), seconds
        ):
            seconds *= 0.8
        return self._outcome(out, train_cold)

    def _new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._home), "run")

    def _outcome(self, out, resume):
        progress = progress_of(out)
        resume(self._experiment, out)
        return progress, contents(out) == self._expected


def main(writing: int = 0, anytime: int = 0, cold: int = 0, interrupts: int = 0, seed: int = 0):
    """Count the runs that resume to the bits of an unbroken one, and those that do not.

    Args:
        writing: SIGKILLs, each before a random line of the modules that write.
        anytime: Kills at a random instant, in a kernel or anywhere else.
        cold: Kills of a new `train` process, spread over its imports, compiling and training.
        interrupts: Ctrl-Cs, each before a random line of the modules that write.
        seed: Of the moments.
    """
    chance, chosen, outcomes = random.Random(seed), experiments(), []
    with tempfile.TemporaryDirectory() as home:
        cold_seconds = cold and train_cold(chosen["es"], Path(home, "timed"))
        cold_kills = [(part + chance.random()) / cold * cold_seconds for part in range(cold)]
        trials = [
            *(partial(Subject.kill_cold, seconds=seconds) for seconds in cold_kills),
            *[partial(Subject.signal_while_writing, number=signal.SIGKILL)] * writing,
            *[partial(Subject.signal_while_writing, number=signal.SIGINT)] * interrupts,
            *[Subject.kill_at_any_time] * anytime,
        ]
        for index, (name, experiment) in enumerate(chosen.items()):
            # Half of the runs save after each generation. The rest have more to undo.
            recorder._SECONDS_BETWEEN_SAVES = 10**6 * (index % 2)
            subject = Subject(experiment, home, chance)
            outcomes += [(name, *trial(subject)) for trial in trials[index :: len(chosen)]]
            print(f"{name}: {len(outcomes)} so far", file=sys.stderr, flush=True)
    same = Counter(progress for _, progress, is_same in outcomes if is_same)
    print(json.dumps({"same": same, "different": [each[:2] for each in outcomes if not each[2]]}))


if __name__ == "__main__":
    tyro.cli(main)
