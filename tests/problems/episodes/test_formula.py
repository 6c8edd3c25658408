import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import InputError
from neuroevo.problems.episodes import formula
from neuroevo.problems.episodes.scoring import Fitness

EPISODES = {
    name: torch.tensor([values], dtype=torch.float64)
    for name, values in {
        "reward": [1, 3],
        "score": [2, 3],
        "steps": [40, 90],
        "starved": [1, 0],
    }.items()
}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("score**3 * max(steps - 50 * starved, 1)", [8, 2430]),
        ("-score**2 + steps // 7 % 4", [-3, -9]),
        (" min(score, reward, 2.5)\n / 1e-1 ", [10, 25]),
        ("(steps <= 40) - (score == 3)", [1, -1]),
        ("SQRT(abs(-Score * score)) + log(exp(0))", [2, 3]),
        ("7", [7, 7]),
        pytest.param(" + ".join(["score"] * 120), [240, 360], id="a long sum"),
        pytest.param("score" + "-1" * 497, [-495, -494], id="the longest sum"),
        ("score / starved", [2, torch.inf]),
    ],
)
def test_a_formula_is_arithmetic_on_each_episode(text, values):
    assert formula.evaluate(text, EPISODES).tolist() == [pytest.approx(values)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scroe * 2", "Did you mean 'score'"),
        ("maximum(score, 1)", "unknown function 'maximum'"),
        ("max()", "one value or more"),
        ("mean(score, steps)", "takes one value"),
        ("max(score)", "reads an episode's steps"),
        ("score ^ 2", r"as \*\*"),
        ("score +", "cannot read"),
        ("", "cannot read"),
        ("9**9**9", "not a finite number"),
        ("score * " + "9" * 400, "not a finite number"),
        ('__import__("os")', "unknown function"),
        ("score.__class__", "holds only"),
        ("[x for x in score]", "holds only"),
        ("'a' * 9", "holds only"),
        ("1+" * 500 + "1", "past the limit"),
        ("(" * 300 + "1" + ")" * 300, "too many nested parentheses"),
        ("[" + "1+" * 490 + "1]", "holds only"),
    ],
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        formula.check(text, EPISODES)


PIECES = [*"()+-*/%<>=,.:[]'\\ \0é9", "**", "score", "max", "log", "1e9", "if", "lambda", "1j"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_evaluated_or_refused(text):
    try:
        values = formula.evaluate(text, EPISODES)
    except InputError:
        return
    assert (values.shape, values.dtype) == ((1, 2), torch.float64)


@pytest.mark.parametrize(("reduce", "fitness"), [("mean", 5), ("min", 1), ("median", 3)])
def test_episodes_reduce_to_one_fitness(reduce, fitness):
    episodes = {"reward": torch.tensor([[13.0, 2, 1, 4]], dtype=torch.float64)}
    assert Fitness(reduce=reduce).of(episodes).tolist() == [fitness]
