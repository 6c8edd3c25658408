"""`fitness.env` changes the games that select, and no others."""

import pytest

import neuroevo
from neuroevo import InputError, load_experiment
from tests import quick
from tests.runs.outcomes import contents, rows

# With no obstacles, a walker on 3 × 3 scores 1, and on 3 × 4 at most 2.
WIDENING = {
    "env.obstacle_prob": 0,
    "fitness.env": {"rows": 3, "cols": 3},
    "stages": [
        {"from_generation": 2, "fitness.env.cols": 4},
        {"from_generation": 3, "fitness.env": {"rows": 10, "cols": 10}},
    ],
}


def train(out, generations):
    return neuroevo.evolve("walker-classic", set=WIDENING, generations=generations, out=out)


def test_training_plays_each_stages_env_and_validation_the_experiments_own(tmp_path):
    run = train(tmp_path / "run", 4)
    highest = [float(row["score_max"]) for row in rows(run.path)]
    assert highest[:3] == [1, 1, 2]
    assert highest[3] > 2
    assert run.best.task.settings["rows"] == 10


def test_a_run_resumes_exactly_across_a_change_of_env(tmp_path):
    train(tmp_path / "whole", 4)
    neuroevo.resume(train(tmp_path / "parts", 3).path, generations=4)
    assert contents(tmp_path / "whole") == contents(tmp_path / "parts")


@pytest.mark.slow
def test_an_entity_trains_in_a_changed_arena_as_it_would_if_that_were_the_env(tmp_path):
    def fitness(key):
        changes = quick.changes("arena-tuned") | {key: 30}
        run = neuroevo.evolve("arena-tuned", set=changes, generations=2, out=tmp_path / key)
        return [row["fitness_mean"] for row in rows(run.path)]

    assert fitness("fitness.env.ticks") == fitness("env.ticks")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ID": "os:Walker-v0"}, "not its id"),
        ({"observation": "bits"}, "observations and actions"),
        ({"row": 5}, "Did you mean 'rows'"),
    ],
)
def test_a_change_that_the_policy_cannot_play_is_refused(change, cause):
    with pytest.raises(InputError, match=rf"fitness\.env: .*{cause}"):
        load_experiment("walker-classic", {"fitness.env": change})


def corridor(cells):
    """A board on which the walker scores `cells` if it goes right, and 1 otherwise."""
    return {"rows": 3, "cols": cells + 2}


def train_in_corridors(out, generations=1, **options):
    table = {
        "env": {"id": "neuroevo/GridWalker-v0", "obstacle_prob": 0, **corridor(1)},
        "policy": {"kind": "table"},
        "algorithm": {"population": 200, "encoding": "choice"},
        "validation": {"episodes": 3, "every": 1},
    }
    return neuroevo.evolve(table, generations=generations, out=out, threads=1, **options)


def test_fitness_adds_up_its_terms_each_with_its_own_env_and_formula(tmp_path):
    plus = [{"env": corridor(2)}, {"env": corridor(3), "episodes": 5, "formula": "100 * score"}]
    run = train_in_corridors(tmp_path, set={"fitness": {"formula": "10 * score", "plus": plus}})
    assert run.metrics["fitness_max"] == 10 * 1 + 10 * 2 + 100 * 3
    assert run.metrics["fitness_min"] == 10 + 10 + 100
    assert run.metrics["score_max"] == 1


def test_each_term_plays_its_own_number_of_games_on_other_seeds(tmp_path):
    seen = []

    def fitness(episodes):
        seen.append(episodes["score"])
        return episodes["score"]

    changes = {"fitness": {"shared_seeds": True, "plus": [{}, {"episodes": 3}]}}
    run = neuroevo.evolve(
        "walker-classic", set=changes, fitness=fitness, generations=1, out=tmp_path
    )
    assert [each.shape for each in seen] == [(30, 20), (30, 20), (30, 3)]
    assert not seen[0].equal(seen[1])
    assert run.metrics["fitness_mean"] == pytest.approx(sum(each.mean() for each in seen))


def test_a_term_of_the_validation_decides_the_best_but_is_not_its_score(tmp_path):
    validation = {"candidates": 200, "plus": [{"env": corridor(3)}]}
    run = train_in_corridors(tmp_path, set={"validation": validation})
    assert run.best_score == 1
    assert neuroevo.load(run.path, set={"env": corridor(3)}).evaluate(1).mean == 3


def test_a_run_resumes_exactly_as_terms_come_and_go(tmp_path):
    stages = [
        {"from_generation": 1, "fitness.plus": [{"env": corridor(2)}, {"env": corridor(4)}]},
        {"from_generation": 3, "fitness.plus": []},
    ]
    options = {"set": {"stages": stages, "validation.plus": [{"env": corridor(4)}]}}
    whole = train_in_corridors(tmp_path / "whole", 4, **options)
    neuroevo.resume(train_in_corridors(tmp_path / "parts", 2, **options).path, generations=4)
    assert contents(tmp_path / "whole") == contents(tmp_path / "parts")
    assert [float(row["fitness_max"]) for row in rows(whole.path)] == [1, 7, 7, 1]


@pytest.mark.parametrize("table", ["fitness", "validation"])
@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ({"env": {"observation": "bits"}}, r"plus\.1\.env: .*observations and actions"),
        ({"env": {"id": "os:Walker-v0"}}, r"plus\.1\.env: .*not its id"),
        ({"rows": 5}, r"plus\.1: .*'rows'"),
        ({"formula": "scor"}, "Did you mean 'score'"),
        ({"episodes": 2**27}, "past the limit"),
    ],
)
def test_a_faulty_term_is_refused(table, term, cause):
    with pytest.raises(InputError, match=rf"{table}.*{cause}"):
        load_experiment("walker-classic", {f"{table}.plus": [{}, term]})
