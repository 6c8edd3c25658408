"""`minimize` against Optuna's default sampler and random search, on mixed problems with 200 calls.

python -m studies.mixed_problems --problems tree --seeds 3

The defaults were tuned on the problems of `--tuning`, and not on those that are published.
"""

import json
import math
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import tyro
from scipy.stats import mannwhitneyu
from sklearn import datasets
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import neuroevo
from neuroevo import Choice, Float, Int
from neuroevo.text.table import text_table

CALLS = 200

Point = dict[str, Any]
Problem = tuple[Callable[[Point], float], dict[str, Any]]


@cache
def folds(name: str) -> list[tuple[np.ndarray, ...]]:
    if name == "diabetes":
        x, y = datasets.load_diabetes(return_X_y=True)
    else:
        x, y = datasets.make_friedman1(400, noise=1, random_state=0)
    x, y = StandardScaler().fit_transform(x), (y - y.mean()) / y.std()
    splits = KFold(2, shuffle=True, random_state=0).split(x)
    return [(x[train], y[train], x[test], y[test]) for train, test in splits]


def error(model: Any, data: str) -> float:
    """The mean squared error under cross-validation, as a share of the targets' variance."""
    errors = [np.square(model.fit(x, y).predict(u) - v).mean() for x, y, u, v in folds(data)]
    return float(np.mean(errors))


def support_vectors() -> Problem:
    ranges = {
        "kernel": Choice(["rbf", "poly", "sigmoid"]),
        "C": Float(1e-2, 1e2, log=True),
        "gamma": Float(1e-4, 1, log=True),
        "epsilon": Float(1e-3, 1, log=True),
        "coef0": Float(0, 2),
        "degree": Int(1, 4),
    }
    return lambda point: error(SVR(**point, max_iter=2000), "friedman"), ranges


def tree() -> Problem:
    ranges = {
        "criterion": Choice(["squared_error", "absolute_error"]),
        "splitter": Choice(["best", "random"]),
        "max_depth": Int(1, 16),
        "min_samples_split": Int(2, 60),
        "min_samples_leaf": Int(1, 40),
        "max_features": Float(0.1, 1),
        "ccp_alpha": Float(1e-5, 0.1, log=True),
    }
    return lambda point: error(DecisionTreeRegressor(**point, random_state=0), "diabetes"), ranges


def pressure_vessel() -> Problem:
    """Sandgren's (1990), with plates in sixteenths of an inch, and constraints as penalties."""

    def cost(point: Point) -> float:
        shell, head, radius, length = (
            point["shell"] / 16,
            point["head"] / 16,
            point["r"],
            point["l"],
        )
        price = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        price += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
        volume = math.pi * radius**2 * (length + 4 / 3 * radius)
        excess = 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1_296_000
        return price + 1e5 * sum(max(each, 0) for each in excess)

    return cost, {"shell": Int(1, 99), "head": Int(1, 99), "r": Float(10, 200), "l": Float(10, 200)}


def bbob_mixint() -> Problem:
    """The rotated Rosenbrock function of COCO's mixed-integer suite, with 8 whole numbers of 10."""
    return _from_mixint(9, 10, 1)


def coupled_choices() -> Problem:
    """Each of three choices has a cost, and moves the best place of two real numbers."""
    return _coupled(choices=3, options=5, each=2, seed=0)


def _from_mixint(number: int, dimension: int, instance: int) -> Problem:
    import cocoex

    suite = cocoex.Suite("bbob-mixint", f"instances: {instance}", f"dimensions: {dimension}")
    function = suite.get_problem_by_function_dimension_instance(number, dimension, instance)
    ends, wholes = (
        zip(function.lower_bounds, function.upper_bounds, strict=True),
        4 * dimension // 5,
    )
    ranges = {
        f"x{at}": Int(int(low), int(high)) if at < wholes else Float(low, high)
        for at, (low, high) in enumerate(ends)
    }
    return lambda point, _=suite: function([point[name] for name in ranges]), ranges


def _coupled(choices: int, options: int, each: int, seed: int) -> Problem:
    dice = np.random.default_rng(seed)
    costs = np.array([dice.permutation(options) for _ in range(choices)]) / options
    places = dice.uniform(-2, 2, (choices, 1, each)) + dice.normal(0, 0.7, (choices, options, each))

    def cost(point: Point) -> float:
        picks = range(choices), [point[f"c{at}"] for at in range(choices)]
        numbers = np.array([point[f"x{at}"] for at in range(choices * each)]).reshape(choices, each)
        return float(costs[picks].sum() + np.square(numbers - places[picks]).sum())

    ranges: dict[str, Any] = {f"c{at}": Choice(range(options)) for at in range(choices)}
    return cost, ranges | {f"x{at}": Float(-5, 5) for at in range(choices * each)}


def _pretend_training() -> Problem:
    """As in tuning a network: two settings matter, on plateaus, and the score is rough."""

    def loss(point: Point) -> float:
        rate = math.log10(point["rate"]) - {"sgd": -1.2, "adam": -3, "rms": -3.4}[point["rule"]]
        value = 1 - math.exp(-(rate**2)) + 0.1 * (point["rule"] != "adam")
        value += 0.05 * (math.log2(point["width"]) - 7) ** 2 / 4 + 0.1 * abs(point["drop"] - 0.2)
        return value + 0.01 * math.sin(1e4 * (point["drop"] + point["decay"] + rate))

    ranges = {"rule": Choice(["sgd", "adam", "rms"]), "rate": Float(1e-6, 1, log=True)}
    ranges |= {"width": Int(8, 512, log=True), "drop": Float(0, 0.8), "layers": Int(1, 5)}
    return loss, ranges | {"decay": Float(1e-8, 0.1, log=True)}


def _friedman_tree() -> Problem:
    ranges = {"max_depth": Int(1, 20), "min_samples_leaf": Int(1, 50), "max_features": Int(1, 10)}
    ranges |= {"splitter": Choice(["best", "random"]), "min_impurity_decrease": Float(0, 0.05)}
    return lambda point: error(DecisionTreeRegressor(**point, random_state=1), "friedman"), ranges


PROBLEMS = {
    each.__name__: each
    for each in (support_vectors, tree, pressure_vessel, bbob_mixint, coupled_choices)
}
TUNING = {
    "ellipsoid": lambda: _from_mixint(2, 5, 11),
    "rastrigin": lambda: _from_mixint(15, 5, 11),
    "sector": lambda: _from_mixint(6, 10, 11),
    "coupled": lambda: _coupled(choices=2, options=8, each=1, seed=5),
    "training": _pretend_training,
    "friedman_tree": _friedman_tree,
}


def ours(problem: Problem, seed: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        options = {"evaluations": CALLS, "seed": seed, "out": out, "threads": 1, "progress": False}
        return neuroevo.minimize(*problem, **options).best.value


def with_optuna(sampler: Callable[..., Any]) -> Callable[[Problem, int], float]:
    def search(problem: Problem, seed: int) -> float:
        function, ranges = problem
        study = optuna.create_study(sampler=sampler(seed=seed))
        study.optimize(lambda t: function({k: suggest(t, k, v) for k, v in ranges.items()}), CALLS)
        return study.best_value

    return search


def suggest(trial: optuna.Trial, name: str, span: Any) -> Any:
    if isinstance(span, Choice):
        return trial.suggest_categorical(name, span.options)
    ask = trial.suggest_int if isinstance(span, Int) else trial.suggest_float
    return ask(name, span.low, span.high, log=span.log)


SIDES = {
    "neuroevo": ours,
    "Optuna": with_optuna(optuna.samplers.TPESampler),
    "Random": with_optuna(optuna.samplers.RandomSampler),
}


@dataclass
class Study:
    problems: tuple[str, ...] = tuple(PROBLEMS)
    tuning: bool = False
    seeds: int = 10
    sides: tuple[str, ...] = tuple(SIDES)
    keep: Path | None = None
    """A file for the peers' results. Those that it has are not measured again."""

    def bests(self, name: str, side: str) -> list[float]:
        kept = json.loads(self.keep.read_text()) if self.keep and self.keep.exists() else {}
        if (key := f"{name}, {side}, {self.seeds}") not in kept:
            problem = (PROBLEMS | TUNING)[name]()
            kept[key] = [float(SIDES[side](problem, seed)) for seed in range(self.seeds)]
            if self.keep and side != "neuroevo":
                self.keep.write_text(json.dumps(kept))
        return kept[key]


def main() -> None:
    study, rows = tyro.cli(Study, description=__doc__), []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for name in TUNING if study.tuning else study.problems:
        first, *others = bests = [study.bests(name, side) for side in study.sides]
        wins = [mannwhitneyu(each, first).statistic / study.seeds**2 for each in others]
        medians = [f"{statistics.median(each):.5g}" for each in bests]
        rows.append([name, *medians, *(f"{each:.0%}" for each in wins)])
    heads = ["Median best", *study.sides, *(f"Chance to beat {each}" for each in study.sides[1:])]
    print(text_table(heads, rows, markdown=True))


if __name__ == "__main__":
    main()
