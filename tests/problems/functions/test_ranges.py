import math

import pytest
from torch import nn

import neuroevo
from neuroevo import Choice, Float, InputError, Int
from tests.problems.functions.samples import Recording


def test_it_finds_numbers_and_choices_and_calls_no_point_twice(search):
    ranges = {
        "model.rate": Float(1e-6, 1, log=True),
        "C": Int(1, 9),
        "c": Int(10, 1000, log=True),
        "layers": Choice([None, (8, 8), "wide"]),
        "kind": Choice([nn.ReLU, nn.Tanh]),
    }

    def loss(point):
        numbers = (math.log10(point["model.rate"]) + 4) ** 2 + math.log(point["c"] / 100) ** 2
        choices = (point["layers"] != (8, 8)) + (point["kind"] is not nn.Tanh)
        return numbers + choices + abs(point["C"] - 9)

    run = search(function := Recording(loss), ranges, evaluations=200)
    assert len({repr(each) for each in function.points}) == len(function.points) == run.evaluations
    for point in function.points:
        assert [type(point[name]) for name in ("model.rate", "C", "c")] == [float, int, int]
        assert all(ranges[k].low <= point[k] <= ranges[k].high for k in ("model.rate", "C", "c"))
    assert loss(run.best.solution) == run.best.value < 0.05
    assert neuroevo.load(run.path).solution == run.best.solution


def test_a_small_space_ends_its_run_and_gives_its_optimum(search):
    function = Recording(lambda point: abs(point["n"] - 2) + (point["way"] != "b"))
    run = search(function, {"n": Int(0, 4), "way": Choice(["a", "b", "c"])}, evaluations=10**6)
    assert run.evaluations == len(function.points) <= 15
    assert run.best.solution == {"n": 2, "way": "b"}


def test_a_whole_number_can_still_change_once_the_real_ones_have_converged(search):
    def loss(point):
        return 1e6 * (point["x"] - 0.3) ** 2 + 1e-6 * sum(point[name] != 1 for name in "abcd")

    ranges = {"x": Float(0, 1)} | dict.fromkeys("abcd", Int(0, 2))
    alone = {"algorithm": {"kind": "mixed_cma", "screening": 1}}
    assert search(loss, ranges, generations=150, set=alone).best.value < 1e-6


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Float(1, 0), "from low to high"),
        (lambda: Float(0, 1, log=True), "above 0"),
        (lambda: Float(0, math.inf), "finite"),
        (lambda: Int(0.5, 3), "whole numbers"),
        (lambda: Choice([]), "at least one"),
        (lambda: Choice("abc"), "a list"),
        (lambda: neuroevo.minimize(len, {"x": (0, 1)}), "Float, Int or Choice"),
        (lambda: neuroevo.minimize(len, {"x": Int(0, 1)}, bounds=(0, 1)), "their own bounds"),
    ],
)
def test_a_wrong_range_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
