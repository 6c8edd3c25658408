import numpy as np
import torch

import neuroevo
from neuroevo.problems.episodes.pacing import Pace
from neuroevo.problems.episodes.scoring import Validation
from tests.habits import Larger
from tests.runs.outcomes import contents


def test_short_episodes_get_more_games(train_on):
    run = train_on(Larger, {"fitness.steps": 60, "validation.every": 100}, generations=4)
    # Eight genomes, at six steps a game. There is no validation after the third generation.
    assert np.diff(run.history["env_steps"])[1] == 8 * 60


def test_validation_keeps_to_its_share_across_a_resume(train_on):
    changes = {"validation.every": 1, "validation.max_share": 0.1}
    whole, halves = train_on(Larger, changes, "whole", 24), train_on(Larger, changes, "halves", 9)
    validating = whole.env_steps - 24 * 8 * 2 * 6
    assert 0.08 < validating / whole.env_steps <= 0.1
    neuroevo.resume(halves.path, generations=24, trust=True, progress=False)
    assert contents(halves.path) == contents(whole.path)


def test_a_first_champion_that_outlasts_its_samples_does_not_use_up_the_share():
    pace, validation = Pace(training_length=20), Validation(episodes=10, steps=10_000)
    games = [
        pace.first_validation_games(validation, {"steps": torch.full((1, 10), length)})
        for length in (25.0, 500.0)
    ]
    assert games == [500, 20]
