import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import InputError, load_experiment
from neuroevo.protocol.tables import parse_assignments
from neuroevo.runs import bundled
from tests import quick

CLASSIC = bundled.experiments()["snake-classic"].read_text("utf-8")


def changed(*assignments):
    return load_experiment("snake-classic", parse_assignments(assignments))


def test_the_classic_recipe_changes_its_formula_at_generation_430():
    classic = load_experiment("snake-classic")
    assert classic.at(429).fitness.formula == "score**3 * max(steps - 50 * starved, 1)"
    assert classic.at(430).fitness.formula == "(2 * score)**2 * max(steps - 50 * starved, 1)**1.5"


def test_stages_build_on_each_other_in_order_of_generation():
    stages = [
        {"from_generation": 9, "algorithm": {"population": 100}},
        {"from_generation": 5, "algorithm.population": 200, "algorithm.mutation_rate": 0.5},
    ]
    experiment = load_experiment("snake-classic", {"stages": stages})
    seen = [experiment.at(generation).algorithm for generation in (4, 5, 9)]
    assert [(each.population, each.mutation_rate) for each in seen] == [
        (500, 0.008),
        (200, 0.5),
        (100, 0.5),
    ]


def test_set_takes_numbers_lists_and_bare_strings():
    experiment = changed(
        "policy.activation=ReLU",
        "policy.hidden=[3, 4]",
        "ENV.Rows = 12",
        "algorithm.mutation_rate=1e-3",
        "fitness.formula=score - (steps == 5)",
        "fitness.shared_seeds=False",
    )
    assert (experiment.policy.activation, experiment.policy.hidden) == ("relu", (3, 4))
    assert (experiment.env.table()["rows"], experiment.algorithm.mutation_rate) == (12, 0.001)
    assert (experiment.fitness.formula, experiment.fitness.shared_seeds) == (
        "score - (steps == 5)",
        False,
    )


def test_another_kind_starts_from_its_own_defaults():
    algorithm = changed("algorithm.sigma=0.5", "algorithm.kind=es").algorithm
    assert (algorithm.kind, algorithm.sigma, algorithm.population) == ("es", 0.5, 96)


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("generation=5", "unknown key 'generation'. Did you mean 'generations'"),
        ("algorithm.populaton=5", "algorithm: unknown key 'populaton'. Did you mean 'population'"),
        ("env.row=5", "env: unknown key 'row'. Did you mean 'rows'"),
        ("rows=5", "needs that table's name, as in env.rows"),
        ("env.id=neuroevo/Snek-v0", "Did you mean 'neuroevo/Snake-v0'"),
        ("policy.kind=mpl", "Did you mean 'mlp'"),
        ("policy.activation=sigmod", "Did you mean 'sigmoid'"),
        ("policy.hidden=[10, 0]", "policy.hidden.1: should be greater than or equal to 1, not 0"),
        ("policy=3", "policy: should be a table"),
        ("algorithm.population=many", "algorithm.population: should be a valid integer"),
        ("algorithm.population=100000000", "past the limit"),
        ("algorithm.encoding=real", "mutation = 'bit' cannot go with encoding = 'real'"),
        ("algorithm.mutation_rate=nan", "finite number"),
        ("fitness.formula=scor", "fitness: unknown result 'scor'"),
        ("fitness.episodes=1000000000", "past the limit"),
        ("stages=[{algorithm.population=9}]", "from_generation"),
        ("stages=[{from_generation=9, fitness.formula='x'}]", "stage from generation 9: fitness"),
        ("stages=[{from_generation=9, env.rows=9}]", "env cannot change during a run"),
        ("stages=[{from_generation=9, algorithm.bits=4}]", "algorithm.bits cannot change"),
        ("seed", "takes KEY=VALUE"),
    ],
)
def test_a_mistake_names_its_key_and_cause(assignment, cause):
    with pytest.raises(InputError, match=cause):
        changed(assignment)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "# Schlange größer, 蛇\n" + text,
        lambda text: text.replace("0.008", "8e-3").replace("3.0", "3").replace("= 500", "= 500.0"),
        lambda text: (
            text.replace('"roulette"', '"Roulette"')
            .replace("[env]", "[Env]")
            .replace("kind", "KIND")
        ),
        lambda text: text.replace("neuroevo/Snake", "neuroevo_envs:neuroevo/snake"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(resave, tmp_path):
    path = tmp_path / "my expérience.toml"
    path.write_bytes(resave(CLASSIC).encode())
    assert load_experiment(path).table() == load_experiment("snake-classic").table()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLASSIC.encode("utf-16"), "UTF-8"),
        (b"\nseed = ", "line 2|end of"),
        (b"#" * 2**21, "limit"),
        (b"", "env: is missing"),
    ],
    ids=["utf-16", "unfinished", "huge", "empty"],
)
def test_an_unreadable_file_names_itself_and_the_cause(data, cause, tmp_path):
    (tmp_path / "mine.toml").write_bytes(data)
    with pytest.raises(InputError, match=f"mine.toml.*({cause})"):
        load_experiment(tmp_path / "mine.toml")


def dotted_keys(table):
    for key, value in table.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in dotted_keys(value))


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["kind", "id", "from_generation", "fitness", "a.b", ""]), inner
        )
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("name", quick.cases(bundled.experiments()))
@settings(max_examples=60)
@given(data=st.data(), value=VALUES)
def test_any_value_for_any_key_is_taken_or_refused_with_a_message(name, data, value):
    experiment = load_experiment(name)
    key = data.draw(st.sampled_from(list(dotted_keys(experiment.table()))))
    try:
        table = experiment.with_changes({key: value}).table()
    except InputError:
        return
    assert load_experiment(table).table() == table
