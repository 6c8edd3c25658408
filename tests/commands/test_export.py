"""What it writes is tested in tests/tools/exporting/ and tests/viewing/test_page.py."""

import runpy
from pathlib import Path

import pytest

import neuroevo

RELEASED = Path(__file__).parents[1] / "released"
ALL = "End --out in .py, .js, .mjs, .h, .html or .onnx"


def test_the_suffix_chooses_the_language_in_any_case(command, tmp_path):
    for name in ("deep/Bird.PY", "a.js", "a.mjs", "a.h"):
        assert command("export", "flappy", "--out", name).code == 0
    act, agent = runpy.run_path("deep/Bird.PY")["act"], neuroevo.load("flappy")
    agent.task.observation_space.seed(0)
    sights = [agent.task.observation_space.sample() for _ in range(20)]
    assert list(map(act, sights)) == list(map(agent.act, sights))
    assert all("export const act" in (tmp_path / name).read_text() for name in ("a.js", "a.mjs"))
    assert "void agent_act(" in (tmp_path / "a.h").read_text()
    assert "from Bird import act" in (tmp_path / "deep/Bird.PY").read_text()


@pytest.mark.parametrize("name", ["a.c", "a.tom", "a.toml", "a"])
def test_for_another_kind_of_file_it_offers_only_those_that_the_agent_has(command, name):
    assert command("export", "snake-classic", "--out", name).err.strip().endswith(ALL)


def test_a_policy_with_no_source_code_is_offered_the_other_forms(command, tmp_path):
    outcome = command("export", RELEASED / "format-3/cnn", "--out", "a.py")
    assert outcome.is_refusal("a cnn as source code. End --out in .html or .onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["agent.py", "index.html"])
def test_it_does_not_replace_a_file_that_the_user_wrote(name, command, tmp_path):
    (tmp_path / name).write_text("mine")
    assert command("export", "flappy", "--out", name).is_refusal("export did not write it")
    assert (tmp_path / name).read_text() == "mine"


def test_it_replaces_its_own_file(command, tmp_path):
    for name in ("flappy", "volley"):
        assert command("export", name, "--out", "agent.h").code == 0
    assert "Volley" in (tmp_path / "agent.h").read_text()


def test_a_player_must_be_a_seat(command):
    assert command("export", "volley", "--player", "player_1", "--out", "a.py").code == 0
    assert command("export", "volley", "--player", "ref", "--out", "a.py").is_refusal("player_0")
    assert command("export", "flappy", "--player", "a", "--out", "a.py").is_refusal("plays alone")


def test_a_seed_is_only_for_a_page(command):
    assert command("export", "flappy", "--seed", 1, "--out", "a.py").is_refusal("FILE.html")
