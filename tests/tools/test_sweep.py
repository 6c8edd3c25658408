import csv
import statistics
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb

import neuroevo
from neuroevo.algorithms import ALGORITHMS
from neuroevo.logs import groups
from neuroevo.logs.metrics import read_metrics
from neuroevo.plots import curves
from neuroevo.problems.episodes import defaults
from neuroevo.problems.episodes.defaults import kinds
from neuroevo.tools import sweeping, variations
from tests.runs.outcomes import contents

SWEEP = "sweep", "walker-classic", "--threads", 1, "--out", "s"


def write_run(folder, **columns):
    folder.mkdir(parents=True)
    count = len(next(iter(columns.values())))
    rows = zip(range(count), *columns.values(), strict=True)
    with (folder / "metrics.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["generation", *columns], *rows])


def test_each_combination_gets_the_run_that_train_would_make(command):
    varied = "--vary", "algorithm.population=12,8", "--vary", "fitness.formula=score/2,max(score,9)"
    found = command(*SWEEP, *varied, "--seeds", 2, "--seed", 3, "--generations", 6, "--json").json
    assert [group["group"] for group in found["groups"]] == [
        f"algorithm.population={size},fitness.formula={formula}"
        for size in (12, 8)
        for formula in ("score/2", "max(score,9)")
    ]
    group = found["groups"][2]
    assert [run["seed"] for run in group["runs"]] == [3, 4]
    assert group["median"] == statistics.median(run["score"] for run in group["runs"])

    changes = {"algorithm.population": 8, "fitness.formula": "score/2"}
    alone = neuroevo.evolve("walker-classic", seed=4, generations=6, set=changes, threads=1)
    assert contents(Path(group["runs"][1]["run"])) == contents(alone.path)
    assert group["runs"][1]["score"] == alone.best.evaluate().mean
    with Path("s/summary.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 8
    assert set(curves.read_groups([Path("s")])) == {group["group"] for group in found["groups"]}
    assert command("plot", "s", "--out", "s.png").code == 0


def test_repeating_a_sweep_continues_it_with_more_seeds_and_generations(command):
    assert command(*SWEEP, "--seeds", 1, "--generations", 2).code == 0
    outcome = command(*SWEEP, "--seeds", 2, "--generations", 4)
    assert "all seeds" in outcome.out
    alone = neuroevo.evolve("walker-classic", generations=4, threads=1)
    assert contents(Path("s/seed-0")) == contents(alone.path) != contents(Path("s/seed-1"))

    before = contents(Path("s/seed-0"))
    other = command(*SWEEP, "--generations", 6, "--set", "env.rows=8")
    assert other.is_refusal("seed-0", "another env")
    assert contents(Path("s/seed-0")) == before


def test_an_interrupted_sweep_keeps_its_finished_runs_and_says_how_to_go_on(command, monkeypatch):
    train = sweeping.Trial.train

    def stop_at_the_second(trial, **options):
        if trial.experiment.seed == 1:
            raise KeyboardInterrupt
        return train(trial, **options)

    monkeypatch.setattr(sweeping.Trial, "train", stop_at_the_second)
    outcome = command(*SWEEP, "--generations", 1)
    assert outcome.code == 130
    assert "To continue, repeat with --out s\n" in outcome.err
    assert len(Path("s/summary.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(("between", "point"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_summary_keeps_earlier_runs_and_all_that_its_user_added(between, point, tmp_path):
    saved = [
        ["My sweep"],
        ["Seed", "group", "score", "note"],
        ["0", "k=1", f"-1{point}5", "=1+1", "stray"],
        ["1", "k=1", "2", "café"],
    ]
    summary = tmp_path / "summary.csv"
    summary.write_bytes("\r\n".join(map(between.join, saved)).encode("utf-8-sig"))
    write_run(tmp_path / "k=3" / "seed-4", y=[1])
    for group, seed in (("k=1", 1), ("k=2", 0)):
        sweeping.add_to_summary(tmp_path, sweeping.Outcome(group, seed, -7.5, 0, 1, 2, 3, "run"))
    assert [row[:5] for row in csv.reader(summary.read_text("utf-8").splitlines())] == [
        ["My sweep"],
        ["Seed", "group", "score", "note", ""],
        ["0", "k=1", "-1.5", "=1+1", "stray"],
        ["1", "k=1", "-7.5", "café", ""],
        ["4", "k=3", "", "", ""],
        ["0", "k=2", "-7.5", "", ""],
    ]


def test_a_users_own_summary_is_refused_before_any_run_starts(command):
    Path("s").mkdir()
    Path("s/summary.csv").write_text("month,rent\n")
    assert command(*SWEEP).is_refusal("summary.csv", "Rename it")
    assert [each.read_text() for each in Path("s").iterdir()] == ["month,rent\n"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (" 1 , 2 ", ["1", "2"]),
        ("[8, 8],[],[16]", ["[8, 8]", "[]", "[16]"]),
        ("min(a, b),a==b", ["min(a, b)", "a==b"]),
        (r""" "a,\"(" ,'b,c'""", [r'"a,\"("', "'b,c'"]),
    ],
)
def test_only_commas_outside_brackets_and_quotes_separate_values(text, values):
    assert variations.parse([f"key={text}"]) == {"key": values}


def test_no_value_can_lead_out_of_the_sweeps_folder():
    folder = groups.run_folder(Path("s"), r"description=../..\a:%41", 0)
    assert folder.parts == ("s", "description=..%2F..%5Ca%3A%2541", "seed-0")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--vary", "env.rows"], "KEY=A,B,C"),
        (["--vary", "env.rows=,"], "KEY=A,B,C"),
        (["--vary", "env.rose=8,9"], "Did you mean 'rows'"),
        (["--vary", "algorithm.mutation_rate=0.1,2"], "not 2"),
        (["--vary", "env.obstacle_prob=0.1,0.10"], "the same experiment"),
        (["--vary", "env.rows=8", "--vary", "ENV.rows=8"], "the same experiment"),
        (["--vary", "seed=1,2"], "--seeds"),
        (["--vary", "description=" + "a" * 300], "limit of 255"),
        (["--seeds", 0], "at least 1"),
        (["--seeds", 10**9], "limit of 10,000"),
        (["--max-seconds", -1], "0 or more"),
        (["--engine", "quick"], "engine"),
    ],
)
def test_a_mistake_is_refused_before_any_run_starts(command, flags, phrase):
    assert command(*SWEEP, *flags).is_refusal(phrase)
    assert not Path("s").exists()


def test_plot_draws_each_groups_median_and_quartiles_in_order_of_value(tmp_path):
    for size, (seed, level) in product((100, 30), enumerate([9, 1, 50, 3, 2])):
        write_run(tmp_path / f"size={size}" / f"seed-{seed}", y=[level, level + size])
    (axes,) = curves.draw([tmp_path]).axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["size=30", "size=100"]
    assert [line.get_ydata().tolist() for line in axes.lines] == [[3, 33], [3, 103]]
    corners = set(map(tuple, axes.collections[0].get_paths()[0].vertices))
    assert corners == {(0, 2), (0, 9), (1, 32), (1, 39)}


def test_plot_lines_runs_up_on_any_column_and_one_that_has_ended_keeps_its_last_value(tmp_path):
    write_run(tmp_path / "seed-0", seconds=[0, 4], y=[0, 40])
    write_run(tmp_path / "seed-1", seconds=[0, 2, 6], y=[10, 10, 30])
    (axes,) = curves.draw([tmp_path], "seconds").axes
    assert np.array_equal(axes.lines[0].get_xydata(), [[0, 5], [2, 15], [4, 30], [6, 35]])


def test_plot_tells_two_sweeps_and_a_plain_run_apart(tmp_path):
    for folder in ("a/k=1/seed-0", "b/k=1/seed-0", "run"):
        write_run(tmp_path / folder, y=[1])
    named = [tmp_path / name for name in ("a", "b", "run")]
    assert list(curves.read_groups(named)) == ["a/k=1", "b/k=1", str(tmp_path / "run")]


def test_runs_that_end_early_stay_in_the_median(tmp_path):
    """Three of five end at a low score. Without them, the median would leap to 500."""
    for seed, last in enumerate([(2, 90), (3, 97), (4, 95), (9, 500), (9, 500)]):
        write_run(tmp_path / f"seed-{seed}", env_steps=[1 + seed / 9, last[0]], y=[0, last[1]])
    (line,) = curves.draw([tmp_path], "env_steps").axes[0].lines
    assert line.get_xydata()[-1].tolist() == [9, 97]
    assert line.get_xdata()[0] == 1 + 4 / 9  # nor are those that begin late left out


def test_a_run_keeps_its_colour_and_any_name_is_in_the_legend(tmp_path, monkeypatch):
    def colours(*names):
        panels = curves.draw([Path(name) for name in names], columns=["y", "z"]).axes
        first, second = (
            {
                Path(text.get_text()).name: line.get_color()
                for text, line in zip(axes.get_legend().get_texts(), axes.lines, strict=True)
            }
            for axes in panels
        )
        assert first == second
        return first

    monkeypatch.chdir(tmp_path)
    for name in ("_x", "first", "$second$"):
        write_run(tmp_path / name, y=[1, 2], z=[3, 4])
    together = colours("_x", "first", "$second$")
    assert len(set(together.values())) == 3
    assert colours("$second$", tmp_path / "_x").items() < together.items()
    assert curves.draw([Path("first")]).axes[0].lines[0].get_color() == together["first"]
    styles = curves.styles([f"seed-{seed}" for seed in range(30)])
    assert len({tuple(style.values()) for style in styles}) == 30


def test_up_to_five_runs_never_get_colours_of_a_like_hue():
    for first in range(40):
        styles = curves.styles([f"run-{first + n}" for n in range(2 + first % 4)])
        hues = sorted(360 * rgb_to_hsv(to_rgb(style["color"]))[0] for style in styles)
        assert np.diff([*hues, hues[0] + 360]).min() > 38
        assert not any(280 < hue < 350 for hue in hues)  # a pink, beside the faint copy of a red


def planned(experiment, names, out, **options):
    vary, options = {"algorithm.kind": names}, {"set": {}} | options
    trials = sweeping.plan(experiment, out, seeds=1, vary=vary, **options)
    return dict(zip(names, (trial.experiment for trial in trials), strict=True))


def test_with_env_each_kind_gets_what_train_gives_it_and_the_same_steps(tmp_path):
    plans = planned(None, list(ALGORITHMS), tmp_path, env="CartPole-v1")
    (budget,) = {plan.max_env_steps for plan in plans.values()}
    for kind, plan in plans.items():
        changes = {"algorithm.kind": kind, "generations": budget}
        alone = neuroevo.load_experiment(defaults.experiment_for("CartPole-v1", changes), changes)
        assert plan.table() == alone.table()


@pytest.mark.parametrize("name", ["snake-classic", "snake-front", "snake-styles", "snake-neat"])
def test_an_experiment_takes_any_kind_and_keeps_what_it_can(name, tmp_path):
    own = neuroevo.load_experiment(name)
    plans = planned(name, list(ALGORITHMS), tmp_path, set={"max_env_steps": 5000})
    assert plans[own.algorithm.kind].algorithm == own.algorithm
    for kind, plan in plans.items():
        assert (plan.algorithm.kind, plan.max_env_steps, plan.generations) == (kind, 5000, 5000)
        assert (plan.env, plan.fitness.episodes) == (own.env, own.fitness.episodes)
        assert plan.fitness.name in (own.fitness.name, "score")
        assert (plan.policy == own.policy) == ((kind == "neat") == (own.algorithm.kind == "neat"))


def test_kinds_end_at_the_same_steps_and_a_sweep_keeps_the_defaults_that_it_began_with(
    command, monkeypatch
):
    line = (
        "sweep",
        "--env",
        "CartPole-v1",
        "--vary",
        "algorithm.kind=ga,cma",
        "--out",
        "s",
        "--json",
    )
    line += "--set", "max_env_steps=20000", "--set", "pictures=false", "--threads", 1
    for group in command(*line, "--seeds", 1).json["groups"]:
        steps = read_metrics(Path(group["runs"][0]["run"]))["env_steps"]
        assert steps[-2:].max() >= 20_000 > steps[:-1].max(initial=0)

    monkeypatch.setitem(kinds.ADAPTERS, "cma", lambda *_: {"algorithm": {"sigma": 9}})
    assert command(*line, "--seeds", 2).code == 0
    first, second = (neuroevo.load_experiment(f"s/algorithm.kind=cma/seed-{n}") for n in (0, 1))
    assert first.algorithm == second.algorithm
    assert command(*line, "--set", "algorithm.population=10").is_refusal("another algorithm")
    assert "unequal steps" in command(*line, "--seeds", 1, "--generations", 900).err


def test_a_sweep_needs_an_experiment_or_an_env_and_not_both(command):
    assert command("sweep").is_refusal("either")
    assert command(*SWEEP, "--env", "CartPole-v1").is_refusal("either")
