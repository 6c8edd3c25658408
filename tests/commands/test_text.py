"""Users' text stays text, in settings, spreadsheets, pictures and printed commands."""

import csv
import io
import shlex
import sys
from pathlib import Path

import pytest

import neuroevo
from neuroevo.protocol import tables
from neuroevo.text import shell
from neuroevo.tools import spreadsheet
from neuroevo.worlds.organisms import plots
from neuroevo.worlds.organisms.standings import Standing
from tests import quick
from tests.systems import posix_only

SMALL = ["snake-classic", *(f"--set={k}={v}" for k, v in quick.changes("snake-classic").items())]


@pytest.mark.parametrize(
    "text",
    ["2024", "1.50", "1e3", "True", "2024-01-01", "[draft]", "[1]", "inf", "1 # of 2", "'tis"],
)
def test_a_description_is_kept_as_it_was_typed(text):
    changes = tables.parse_assignments([f"Description={text}"])
    assert neuroevo.load_experiment("snake-classic", changes).description == text


def test_a_formula_may_be_a_number_and_quotes_still_quote():
    changes = tables.parse_assignments(["fitness.formula=1", 'description="a b"', "start=2024"])
    experiment = neuroevo.load_experiment("snake-classic", changes)
    assert (experiment.fitness.formula, experiment.description) == ("1", "a b")
    assert experiment.start == "2024"


def test_a_second_line_of_a_value_is_not_dropped():
    assert tables.parse_value("1\nother = 2") == "1\nother = 2"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\t=1"])
def test_no_cell_is_a_formula_and_numbers_and_paths_keep_their_meaning(text, tmp_path):
    spreadsheet.write_csv([{"name": text, "run": Path(text), "score": -1.5}], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["name"], row["run"][0], row["score"]) == (f"'{text}", ".", "-1.5")
    assert Path(row["run"]) == Path(text)


@posix_only("the commands are read back as sh would")
@pytest.mark.parametrize("name", ["-x", "=my $sweep^$"])
def test_a_sweeps_printed_commands_work_whatever_its_name(name, command):
    outcome = command("sweep", *SMALL, "--seeds", 1, "--generations", 1, f"--out={name}")
    for line in outcome.out.splitlines()[-2:]:
        *_, module, folder = shlex.split(line)
        pasted = command(module.removeprefix("neuroevo."), folder, "--out", "picture.png")
        assert pasted.code == 0, pasted.err
    assert Path(name, "summary.csv").read_text().splitlines()[1].split(",")[-1].startswith("./")


def test_windows_gets_quotes_that_cmd_and_powershell_share(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    words = r"C:\runs\é-1", "my sweep", "a=1,b=(2)", "R&D", "it's"
    assert shell.join(*words) == r"""C:\runs\é-1 "my sweep" "a=1,b=(2)" "R&D" "it's" """.strip()


def test_a_pipe_that_lacks_a_character_does_not_end_the_command(command, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", pipe)
        assert command("evaluate", "snake-classic", "--episodes", 2).code == 0
    assert rb"\xb1" in pipe.buffer.getvalue()


def test_a_legend_keeps_a_player_whose_name_starts_with_an_underscore():
    standings = [Standing({}, name, {"survival": (0.5, 0.4, 0.6)}) for name in ("_x", "$y^$")]
    figure = plots.draw(standings, "")
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_x", "$y^$"]


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        (f"stages=[{'{from_generation = 1},' * 1001}]", "1,001 items is past the limit of 1,000"),
        (f"seed={list(range(9999))}", "seed: should be a valid integer"),
        (f"{'x' * 9999}=1", "unknown key"),
        (f"fitness.formula={'(' * 999}", "cannot read the formula"),
    ],
    ids=["stages", "a list", "a key", "a formula"],
)
def test_a_long_mistake_gets_a_short_message(assignment, cause, command):
    outcome = command("train", "snake-classic", "--set", assignment)
    assert outcome.is_refusal(cause)
    assert len(outcome.err) < 500
