"""`info.KEY`, fitness functions, and what picks the best."""

import numpy as np
import pytest
import torch

import neuroevo
from neuroevo import InputError
from tests import habits
from tests.runs.outcomes import contents


class Reporting(habits.Larger):
    def step(self, action):
        *outcome, info = super().step(action)
        self.ones = getattr(self, "ones", 0) * (self.turn > 1) + action
        end = {"at end": np.float32([2]), "deep": {"flag": True}, "text": "a"} if outcome[2] else {}
        return *outcome, info | {"ones": self.ones} | end


def test_a_formula_and_a_function_read_the_last_steps_info(train_on):
    formula = 'info.turn + 10 * info["at end"] + 100 * info.deep.flag'
    by_formula = train_on(Reporting, {"fitness.formula": formula}, "formula")
    assert by_formula.metrics["fitness_min"] == by_formula.metrics["fitness_max"] == 126
    assert train_on(Reporting, fitness=lambda seen: seen["info.turn"]).metrics["fitness_mean"] == 6


def test_a_compiled_games_results_are_its_info(evolve):
    plain, prefixed = (
        evolve(each, 2, {"fitness.formula": each}) for each in ("steps", "info.steps")
    )
    assert contents(plain.path) == contents(prefixed.path)


def test_a_misspelt_key_is_refused_with_the_nearest(train_on, tmp_path):
    with pytest.raises(InputError, match=r"Did you mean 'info\.ones'"):
        train_on(Reporting, {"stages": [{"from_generation": 1, "fitness.formula": "info.onse"}]})
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match=r"Did you mean 'info\.ones'"):
        train_on(Reporting, fitness=lambda seen: seen["info.onse"])


def test_the_best_is_picked_by_the_score_unless_the_fitness_is_asked_for(train_on, capsys):
    def train(name, changes):
        changes |= {"fitness.formula": "-reward", "validation.every": 1, "validation.episodes": 20}
        return train_on(habits.Larger, changes, name, 10, progress=True).best_score

    by_score = train("score", {})
    assert "the one with the highest game score on the validation games" in capsys.readouterr().err
    assert train("fitness", {"validation.by_fitness": True}) < min(by_score, 1.5)
    said = capsys.readouterr().err
    assert "Fitness is -reward. The saved agent is the one with the highest fitness" in said
    assert "The algorithm is es, with a population of 8.\nThe policy is mlp, with" in said


def vandal(results):
    reward = results["reward"].clone()
    results["reward"].zero_(), results.pop("steps")
    return reward.numpy()[::-1][::-1]


@pytest.mark.parametrize(
    "function",
    [
        vandal,
        lambda seen: seen["reward"].mean(1).tolist(),
        lambda seen: seen["reward"].mean(1, keepdim=True).requires_grad_(),
    ],
)
def test_a_function_may_give_any_array_and_change_what_it_gets(function, train_on):
    assert contents(train_on(habits.Larger, fitness=function).path) == contents(
        train_on(habits.Larger, name="plain").path
    )


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda seen: None, "should return numbers, not None"),
        (lambda seen: seen["reward"].mean(), r"shape \[8, 2\] for each episode, or \[8\]"),
        (lambda seen: 1 / 0, r"ZeroDivisionError[\s\S]*test_scoring.py"),
        ("reward", "For a formula, set fitness.formula"),
    ],
)
def test_a_faulty_function_is_named(function, cause, train_on):
    with pytest.raises(InputError, match=cause):
        train_on(habits.Larger, fitness=function)


def test_resuming_with_another_function_is_a_stage_and_with_the_same_is_not(train_on):
    run = train_on(habits.Larger, fitness=lambda seen: seen["reward"])
    options = {"trust": True, "progress": False}
    same = neuroevo.resume(run.path, generations=3, fitness=lambda seen: seen["reward"], **options)
    other = neuroevo.resume(
        run.path, generations=4, fitness=lambda seen: -seen["reward"], **options
    )
    assert same.experiment.stages == ()
    assert [stage["from_generation"] for stage in other.experiment.stages] == [3]


@pytest.mark.parametrize(
    ("answer", "generations"),
    [
        (np.True_, 0),
        (torch.tensor(True), 0),
        (np.array([True]), 0),
        (torch.tensor(False), 2),
        (7, 2),
    ],
)
def test_only_a_true_of_any_library_stops_a_run(answer, generations, train_on):
    def callback(run):
        run.metrics.clear()
        return answer

    run = train_on(habits.Larger, callback=callback)
    assert (run.generations, bool(run.metrics)) == (generations, bool(generations))
