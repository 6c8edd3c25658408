import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo_envs.arena import Arena, Entity
from neuroevo_envs.arena.records import GENES
from neuroevo_envs.core.errors import InputError
from tests.reference.arena import random_genes
from tests.reference.stream import Stream

ALWAYS = '[rules]\nalways = { action = "face_food", move = "forward" }\n'


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "entity.toml").write_bytes(text.encode(encoding))
        return Entity.read(tmp_path / "entity.toml")

    return read_text


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.text(st.characters(codec="utf-8"), max_size=20))
def test_an_entity_survives_its_file(tmp_path_factory, seed, name):
    (genes,) = np.array([tuple(vars(random_genes(Stream(seed))).values())], GENES)
    path = tmp_path_factory.getbasetemp() / "round-trip.toml"
    path.write_bytes(Entity.from_genes(genes, name).toml().encode())
    assert (Entity.read(path).genes(), Entity.read(path).name) == (genes, name)


def test_a_file_with_only_percept_0_is_an_entity_whose_other_percepts_are_left_out(read):
    genes = read(ALWAYS).genes()
    assert (genes["actions"][0], genes["moves"][0], genes["priorities"].any()) == (4, 0, False)
    assert genes["stats"].tolist() == [50] * 8


def test_names_match_in_any_case_in_a_file_as_windows_saves_it(read):
    text = '[Stats]\r\nWISDOM = 50\r\n[RULES.Always]\r\nAction = "Face Food"\r\nMove = " FORWARD"'
    assert read(text, "utf-8-sig").genes() == read(ALWAYS).genes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[stats]\nwisdom = 51\n" + ALWAYS, "stats: should sum to 400, not 401"),
        ("[stats]\nwisdom = 101\n" + ALWAYS, "stats.wisdom: should be less than or equal to 100"),
        ("[stats]\nwisdom = 0\n" + ALWAYS, "stats.wisdom: should be greater than or equal to 1"),
        ("[stats]\nwisdom = 50.5\n" + ALWAYS, "stats.wisdom: should be a valid integer"),
        ("[stats]\nwisdon = 50\n" + ALWAYS, "stats: unknown key 'wisdon'. Did you mean 'wisdom'"),
        (
            ALWAYS + "food_infront.priority = 5",
            "percept 'food_infront'. Did you mean 'food_in_front'",
        ),
        (
            ALWAYS.replace("face_food", "face_fod"),
            "rules.always.action: .* Did you mean 'face_food'",
        ),
        (ALWAYS.replace("forward", "forwards"), "rules.always.move: .* Did you mean 'forward'"),
        (ALWAYS + "ate.priority = 101", "rules.ate.priority: should be from 1 to 100, not 101"),
        (ALWAYS + "ate.priority = 0", "rules.ate.priority: should be from 1 to 100, not 0"),
        (ALWAYS + "ate.priority = true", "rules.ate: priority cannot be true"),
        (ALWAYS + 'ate.move = "stay"', "rules.ate.priority: is missing"),
        ("rules.always.priority = 3", "rules.always.priority: should be 0 or left out"),
        (ALWAYS + "ALWAYS = {}", "'always' is given twice"),
        (ALWAYS + "ate = 5", "rules.ate: should be a table"),
        ("", "rules: is missing"),
        ("[rules", "is not valid TOML"),
        ("\nname =\xa0'a'", r"line 2.*name =\\xa0"),
    ],
)
def test_a_fault_is_named_by_its_key(read, text, message):
    with pytest.raises(InputError, match=f"entity.toml .*{message}"):
        read(text)


def test_another_encoding_is_named_as_the_cause(read):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(ALWAYS, "utf-16")


def test_settings_keep_an_opponent_once_its_file_is_gone(read, tmp_path):
    entity = read(ALWAYS)
    table = Arena.parse({"opponents": tmp_path / "entity.toml"}).model_dump(mode="json")
    (tmp_path / "entity.toml").unlink()
    assert Arena.parse(table).opponents[0].genes() == entity.genes()
