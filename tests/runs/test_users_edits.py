"""A run folder that its user has been at."""

import pytest

import neuroevo
from neuroevo import InputError
from neuroevo.logs import layout
from neuroevo.logs.metrics import read_metrics
from tests.runs.outcomes import contents


def edit(run, old, new):
    text = (config := run.path / layout.CONFIG).read_text()
    assert old in text
    config.write_text(text.replace(old, new))
    return config


def test_edits_to_the_config_are_taken_as_changes_and_comments_are_kept(evolve):
    run = evolve(generations=2)
    edit(run, "generations = 2", "generations = 4  # longer")
    assert "# longer" in (run.path / layout.CONFIG).read_text()
    edited = edit(run, "population = 30", "population = 12").read_text()
    neuroevo.resume(run.path)
    by_flags = evolve("by flags", 2)
    neuroevo.resume(by_flags.path, generations=4, set={"algorithm.population": 12})
    assert contents(run.path) == contents(by_flags.path)
    assert (run.path / "config.edited-1.toml").read_text() == edited
    assert not list(by_flags.path.glob("config.edited*"))


@pytest.mark.parametrize(
    ("old", "new"), [("seed = ", "seed = 9"), ("rows = 10", "rows = 8"), ("[env]", "[env")]
)
def test_an_edit_that_cannot_be_taken_is_refused_and_stays(evolve, old, new):
    config = edit(run := evolve(generations=1), old, new)
    text = config.read_text()
    with pytest.raises(InputError, match=r"config\.toml"):
        neuroevo.resume(run.path, generations=2)
    assert config.read_text() == text


def with_notes(text):
    header, *rows = text.splitlines()
    return "\n".join([f"my notes,{header}", *(f'"good, so far",{row}' for row in rows)]) + "\n"


RESAVED = {
    "no last line end": str.rstrip,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,\r\n",
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "sorted": lambda text: "\n".join(sorted(text.splitlines(), reverse=True)),
    "a column of notes": with_notes,
}


@pytest.mark.parametrize("how", RESAVED)
def test_a_log_that_a_spreadsheet_saved_again_loses_nothing(how, evolve):
    log = (run := evolve(generations=3)).path / layout.METRICS
    before = {name: values.tolist() for name, values in read_metrics(log).items()}
    log.write_bytes(RESAVED[how](log.read_text()).encode())
    assert {name: values.tolist() for name, values in read_metrics(log).items()} == before
    history = neuroevo.resume(run.path, generations=4).history
    assert {name: values[:3].tolist() for name, values in history.items()} == before
    assert history["generation"].tolist() == [0, 1, 2, 3]
    assert log.read_text().count("good, so far") == 3 * (how == "a column of notes")


def test_a_users_file_among_the_champions_stays(evolve):
    mine = (run := evolve(generations=1)).path / layout.CHAMPIONS / "2025.safetensors"
    mine.write_text("mine")
    neuroevo.resume(run.path, generations=2)
    assert mine.read_text() == "mine"


WRONG = [
    ("evolve", [7], {}),
    ("evolve", [], {"env": 7}),
    *(("evolve", ["xor-neat"], {name: [1]}) for name in ("seed", "start", "out", "set", "engine")),
    *(("evolve", ["xor-neat"], {name: "no"}) for name in ("trust", "callback", "max_seconds")),
    ("evolve", ["xor-neat"], {"set": {1: 2}}),
    ("evolve", ["xor-neat"], {"generations": True}),
    ("resume", [None], {}),
    ("load", [object()], {}),
    ("load", ["snake", "Agent"], {}),
    ("load", ["snake-front"], {"member": "1"}),
    ("load_experiment", ["snake", "env.rows=3"], {}),
]


@pytest.mark.parametrize(("function", "arguments", "keywords"), WRONG)
def test_an_argument_of_the_wrong_type_is_named(function, arguments, keywords):
    with pytest.raises(InputError, match="should be"):
        getattr(neuroevo, function)(*arguments, **keywords)
