import math

import numpy as np
import pytest
import torch

import neuroevo
from neuroevo import InputError
from tests.problems.functions.samples import Recording, both_ends, sphere


def test_it_makes_one_call_for_each_evaluation_and_keeps_the_lowest(search):
    function = Recording(sphere)
    run = search(function, np.zeros(5), bounds=(-5, 5), evaluations=1003)
    assert run.evaluations == len(function.points) == 1003 == run.history["env_steps"][-1]
    assert function.points[0].tolist() == [0] * 5
    assert run.best.value == min(function.values) == sphere(run.best.solution) < 1e-8
    assert run.best_score == run.history["best_score"][-1] == run.best.value
    assert np.array_equal(neuroevo.load(run.path).solution, run.best.solution)


def test_maximize_mirrors_minimize_and_stops_at_its_target(search):
    low = search(sphere, np.zeros(3), target=1e-3)
    high = search(lambda x: -sphere(x), np.zeros(3), neuroevo.maximize, target=-1e-3)
    assert 1e-6 < low.best.value == -high.best.value <= 1e-3
    assert low.evaluations == high.evaluations
    assert (low.history["value_median"] == -high.history["value_median"]).all()


@pytest.mark.parametrize("kind", ["restarts", "cma", "es", "ars", "ga"])
def test_it_stays_in_bounds_whose_scales_differ_a_millionfold(search, kind):
    low, high = np.array([1e-3, -1e3, 5.0]), np.array([2e-3, 1e3, 6.0])
    function = Recording(lambda x: x[0] * 1e3 + (x[1] / 1e3 - 0.3) ** 2 - x[2])
    options = {"bounds": (low, high), "evaluations": 1500, "set": {"algorithm.kind": kind}}
    run = search(function, (low + high) / 2, **options)
    assert ((low <= function.points) & (function.points <= high)).all()
    assert run.best.value < -5 + (1e-9 if kind == "restarts" else 0.02)


def test_a_point_is_of_the_starts_kind_and_does_not_round_out_of_bounds(search):
    seen = []

    def function(x):
        seen.append(x)
        return -x.flatten(1).sum(1)

    run = search(function, torch.zeros(2, 3), bounds=(-0.1, 0.1), batched=True, generations=80)
    assert {(x.dtype, x.shape[1:]) for x in seen} == {(torch.float32, (2, 3))}
    assert 0.1 - 1e-7 < torch.cat(seen).double().max() <= 0.1
    assert (run.best.solution.shape, run.best.solution.dtype) == ((2, 3), torch.float32)


def test_a_function_may_change_its_argument(search):
    def function(x):
        value = sphere(x)
        x[:] = 99
        return value

    best = search(function, [0, 0], constraints=lambda x: x[0] - 50, generations=5).best
    assert best.feasible
    assert best.value == sphere(best.solution)


def test_it_stops_when_nothing_is_left_to_gain(search):
    run = search(sphere, np.zeros(2), bounds=(-5, 5), evaluations=1e9)
    assert run.is_over
    assert run.evaluations < 20_000
    assert run.best.value < 1e-20


def test_a_feasible_point_beats_any_other(search):
    def disc(x):
        return [np.square(x - 3).sum() - 1]

    run = search(lambda x: x.sum(), np.zeros(2), constraints=disc, evaluations=1500, target=0)
    assert run.best.feasible
    assert run.best.value == pytest.approx(6 - math.sqrt(2), abs=1e-4)


def test_a_run_that_found_no_feasible_point_says_so(search):
    with pytest.warns(UserWarning, match="no point that meets the constraints"):
        best = search(sphere, np.ones(1), constraints=lambda x: x**2 + 2, evaluations=200).best
    assert not best.feasible
    assert best.violation == pytest.approx(2, abs=1e-3)


def test_nan_ranks_last_and_nothing_but_nan_is_refused(search):
    with pytest.warns(RuntimeWarning, match="NaN") as warned:
        run = search(lambda x: sphere(x) if x[0] > 0.1 else math.nan, np.zeros(2), generations=60)
    assert len(warned) == 1
    assert run.best.value < 1e-4
    with pytest.warns(RuntimeWarning), pytest.raises(InputError, match="NaN for all"):
        search(lambda x: math.nan, np.zeros(2))


def test_under_noise_luck_does_not_win(search):
    dice = np.random.default_rng(0)
    function = Recording(lambda x: sphere(x) + dice.normal())
    run = search(function, np.zeros(3), bounds=(-5, 5), noisy=True, evaluations=4000)
    assert run.evaluations == len(function.values) <= 4000
    assert min(function.values) < -2.5
    assert sphere(run.best.solution) < 0.3
    assert abs(run.best.value - sphere(run.best.solution)) < 0.8


def test_several_values_give_a_front_of_feasible_points(search):
    options = {"bounds": (-2, 2), "constraints": lambda x: 0.25 - x[0], "generations": 20}
    run = search(both_ends, np.zeros(2), set={"algorithm.reference": [2, 2]}, **options)
    front = np.array([run.members["value 0"], run.members["value 1"]]).T
    assert len(front) > 20
    assert np.median(np.sqrt(front).sum(1)) < math.sqrt(2) + 0.02
    assert 2.5 < run.metrics["hypervolume"] < 4
    for index in (0, len(front) - 1):
        member = run.member(index)
        assert member.solution[0] >= 0.25
        assert both_ends(member.solution) == tuple(member.value) == tuple(front[index])


@pytest.mark.parametrize("apart", [True, False])
def test_descriptors_give_an_archive(search, apart):
    options = (
        {"descriptors": lambda x: x[:2]} if apart else {"set": {"algorithm.kind": "map_elites"}}
    )
    function = sphere if apart else lambda x: (sphere(x), x[:2])
    run = search(function, np.zeros(3), bounds=(-2, 2), generations=8, **options)
    assert len(run.members["value"]) > 100
    member = neuroevo.load(run.path, member=7)
    assert member.value == sphere(member.solution)
    assert np.array_equal(member.descriptors, member.solution[:2])


def test_a_callback_sees_every_generation_while_the_log_thins_out(search):
    seen = []
    run = search(
        sphere, np.zeros(20), generations=125, callback=lambda r: seen.append(r.generations)
    )
    assert seen == list(range(126))
    assert run.history["generation"].tolist() == [*range(101), 110, 120, 124]


@pytest.mark.parametrize(
    ("function", "over", "options", "cause"),
    [
        (sphere, [0, 7], {"bounds": (-5, 5)}, "outside the bounds: its number 1 is 7"),
        (sphere, [0, 0], {"bounds": ([0, 5], [1, -5])}, "from low to high.*number 1"),
        (sphere, [0, 0], {"bounds": ([0, 0, 0], 1)}, "one number or 2"),
        (sphere, [0, 0, 0], {"bounds": [(0, 1)] * 3}, r"write bounds=\(\[0.0, 0.0, 0.0\], \[1.0"),
        (sphere, [0, 50], {"bounds": [(0, 1), (10, 99)]}, r"bounds=\(\[0.0, 10.0\], \[1.0, 99.0"),
        (sphere, [0, 0], {"bounds": ((0, None), (0, None))}, "a pair for each number"),
        (sphere, [0, math.nan], {}, "finite"),
        (sphere, "zeros", {}, "real numbers"),
        ("sphere", [0], {}, "function should be a function"),
        (sphere, [0], {"evaluations": 2.5}, "whole number"),
        (sphere, [0], {"evalutions": 9}, "Did you mean 'evaluations'"),
        (sphere, [0], {"data": [1]}, "data needs a torch module"),
        (sphere, [0], {"set": {"algorithm.kind": "neat"}}, "networks of its own"),
        (sphere, [0], {"batched": True}, "a row for each"),
        (both_ends, [0], {"set": {"algorithm.kind": "es"}}, "needs one value"),
        (lambda x: None, [0], {}, "real numbers, not None"),
    ],
)
def test_a_mistake_is_refused_and_leaves_no_folder(
    search, tmp_path, function, over, options, cause
):
    with pytest.raises(InputError, match=cause):
        search(function, over, **options)
    assert not list(tmp_path.iterdir())
