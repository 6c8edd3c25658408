"""The manual's examples run, and its links lead somewhere.

A page's examples run in order in one folder. Runs are cut short, and any view draws one frame.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import pytest

import neuroevo
from neuroevo.__main__ import COMMANDS
from neuroevo.playing import recording
from neuroevo.protocol import tables
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.runs import api
from neuroevo.viewing.page import clips
from neuroevo.viewing.windows import playback, watch_callback
from neuroevo.worlds.arena.builder.window import BuilderWindow
from neuroevo_envs import checking
from tests import quick
from tests.gpu.pretence import pretend_gpu

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("studies/*.md"))]
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
    "optional-dependencies"
]


@pytest.fixture
def hurried(monkeypatch, tmp_path):
    load_experiment = api.load_experiment

    def load_small(source, changes, trust):
        small = quick.changes(source) if isinstance(source, str) else {}
        return load_experiment(source, trust=trust, changes=tables.merged(small, changes))

    def has_played_two(last, _):
        return last.generation >= min(2, last.experiment.generations)

    def save_one_frame(scene, path, *_):
        scene.advance()
        scene.draw()
        path.touch()

    monkeypatch.setattr(api, "load_experiment", load_small)
    monkeypatch.setattr(Checkpoint, "is_complete", has_played_two)
    monkeypatch.setattr(playback.Playback, "run", playback.Playback.draw)
    monkeypatch.setattr(playback, "show_still", lambda *_: None)
    unseen = watch_callback.WatchCallback(enabled=False)
    monkeypatch.setattr("neuroevo.train.WatchCallback", lambda enabled: unseen)
    monkeypatch.setattr(recording, "save", save_one_frame)
    monkeypatch.setattr(clips, "_timeline", lambda *_: iter([(1, 1)]))
    monkeypatch.setattr(checking, "_THOROUGH", checking._BRIEF)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(BuilderWindow, "run", lambda _: None)
    monkeypatch.syspath_prepend(ROOT)


def run_line(line, command):
    """What a test cannot do is checked as far as it can be, and any other line is a failure."""
    ours = re.match(r"(neuroevo |(python|(srun )?torchrun .*) -m neuroevo\.)(.*)", line)
    if ours:  # a launcher's own work is in tests/runs/test_ranks.py
        words = shlex.split(
            re.sub(r"(--episodes |population=)\d{4,}", r"\g<1>20", ours[4]), comments=True
        )
        if words[0] == "check-gpu":
            with patch.object(resolve_name(COMMANDS[words[0]]), "run"):
                outcome = command(*words)
        else:
            with pretend_gpu() if "cuda" in words else nullcontext():
                outcome = command(*words)
        assert outcome.code == 0, (words, outcome.err)
    elif line.startswith("make "):
        if os.name == "posix":
            subprocess.run([*shlex.split(line, comments=True), "--dry-run"], cwd=ROOT, check=True)
    elif line.startswith("pip install") and "[" in line:
        assert set(re.search(r'"\.\[(.*?)\]"', line)[1].split(",")) <= EXTRAS.keys()
    else:
        assert re.match(r"#|source \.venv|head=|pip install \.$|$", line), line


@pytest.mark.slow
@each_page
def test_the_examples_run(page, command, hurried, tmp_path):
    for folder in ("examples", "entities"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    names = {"__name__": "page"}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python" and (named := re.match(r"# (\S+\.py)\n", code)):
            (tmp_path / named[1]).write_text(code, "utf-8")  # the page says to save it
        elif language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "toml":
            (tmp_path / "example.toml").write_text(code, "utf-8")
            read = neuroevo.load if "[rules]" in code else neuroevo.load_experiment
            assert read("example.toml")
        elif language == "sh":
            if os.name == "posix":
                subprocess.run(["bash", "-n"], input=code.encode(), check=True)
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, command)
        else:
            assert language == "text", "a block is python, toml, sh, or text that is only read"


def test_the_tutorials_pong_is_the_example():
    example = (ROOT / "examples/pong.py").read_text("utf-8")
    game = example[example.index("import numpy") : example.index('register_game("')]
    assert game in (ROOT / "docs/tutorials/self-play.md").read_text("utf-8")


@each_page
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https://)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, target


@pytest.mark.slow
def test_the_docstrings_examples_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    names = [
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for root, package in ((ROOT, "neuroevo"), (ROOT / "envs", "neuroevo_envs"))
        for path in sorted((root / package).rglob("*.py"))
        if ">>> " in path.read_text("utf-8")
    ]
    assert len(names) > 10
    assert [name for name in names if doctest.testmod(resolve_name(name)).failed] == []
