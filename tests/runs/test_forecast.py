import shlex

import pytest

from neuroevo.runs import forecast
from tests.habits import Larger

TRAIN = ("train", "--env", "tests.habits:Larger", "--engine", "torch", "--threads", 1)
SMALL = ("--set", "algorithm.population=8", "--set", "fitness.episodes=2", "--no-pictures")
SMALL += ("--set", "validation.episodes=20", "--set", "validation.every=1")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0.2, "1 second"),
        (80, "80 seconds"),
        (200, "3 minutes"),
        (9000, "2 hours"),
        (1e6, "12 days"),
    ],
)
def test_a_time_is_rounded_in_a_unit_that_suits_it(seconds, words):
    assert forecast.in_words(seconds) == words


def test_a_missed_target_is_said_with_a_command_that_goes_on(command):
    outcome = command(*TRAIN, *SMALL, "--generations", 3, "--target", 7, "--out", "run")
    assert "it may take" in outcome.err
    assert "target missed" in outcome.err.splitlines()[-1]
    assert "short of the target of 7" in outcome.out
    words = shlex.split(outcome.out.rpartition("Train on: ")[2])
    assert command("train", *words[words.index("--resume") :], "--json").json["generations"] == 6


def test_a_run_that_has_settled_is_not_sent_on(command):
    assert "Train on" not in command(*TRAIN, *SMALL, "--generations", 60, "--target", 5.5).out


def test_a_run_that_is_still_improving_is_told_from_one_that_is_not(train_on):
    seen = []
    changes = {"validation.every": 1, "validation.episodes": 40, "algorithm.learning_rate": 0.02}
    train_on(
        Larger,
        changes,
        generations=80,
        callback=lambda run: seen.append(run.generations and forecast.shortfall(run)),
    )
    assert "It was still improving when it ended." in seen[:20]
    assert seen[-1] is None
