"""The manual's examples run, and its links lead somewhere.

A page's examples run in order in one folder. Runs are cut short, and windows draw one frame.
"""

import re
import shlex
from pathlib import Path

import pytest

import neuroevo
from neuroevo.runs import api, run, tables
from neuroevo.viewing import playback, watcher
from tests import quick

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

NEEDS_MORE_THAN_A_TEST_HAS = ("builder", "check-gpu")


@pytest.fixture
def hurried(monkeypatch):
    load_experiment = api.load_experiment

    def load_small(source, changes):
        small = quick.changes(source) if isinstance(source, str) else {}
        return load_experiment(source, tables.merged(small, changes))

    monkeypatch.setattr(api, "load_experiment", load_small)
    monkeypatch.setattr(run, "_is_complete", lambda last, _: last.generation >= 2)
    monkeypatch.setattr(playback.Playback, "run", playback.Playback.draw)
    monkeypatch.setattr(playback, "show_still", lambda *_: None)
    monkeypatch.setattr(watcher.Watcher, "__call__", lambda *_: None)
    monkeypatch.syspath_prepend(ROOT)


def commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith(("neuroevo ", "python -m neuroevo.")):
            words = shlex.split(
                re.sub(r"^(neuroevo |python -m neuroevo\.)", "", line), comments=True
            )
            if words[0] not in NEEDS_MORE_THAN_A_TEST_HAS and "cuda" not in words:
                yield words


@each_page
def test_the_examples_run(page, command, hurried, tmp_path):
    for folder in ("examples", "entities"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    names = {"__name__": "page"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "toml":
            (tmp_path / "example.toml").write_text(code)
            read = neuroevo.load if "[rules]" in code else neuroevo.load_experiment
            assert read("example.toml")
        elif language == "sh":
            for words in commands(code):
                outcome = command(*words)
                assert outcome.code == 0, (words, outcome.err)


@each_page
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https://)([^)]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, target
