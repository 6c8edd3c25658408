"""`export --out page.html`"""

import base64
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import neuroevo
from neuroevo.viewing.page import page
from neuroevo.viewing.page.clips import Limits, clip_of
from neuroevo_envs import canvas
from tests.browser import chromium, requests_of, set_width
from tests.tools.exporting.agents import AWKWARD
from tests.viewing.frames import writings


class Static:
    """Noise, which is the hardest thing to compress."""

    frames_per_second = 60

    def __init__(self):
        self.score, self._dice = 0, np.random.default_rng(0)

    def advance(self):
        self.score += (goes_on := self.score < 1000)
        return goes_on

    def draw(self):
        return canvas.from_pixels(self._dice.integers(256, size=(91, 121, 3), dtype=np.uint8))


def downloads_in(text):
    links = re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', text)
    return {name: base64.b64decode(data) for name, data in links}


def test_any_game_reaches_its_end_within_a_clips_seconds_and_bytes():
    scenes = [Static(), Static()]
    with writings() as texts:
        clip = clip_of(*scenes, Limits(seconds=2, side=250, size=30_000))
    assert len(clip.video) < 30_000
    assert (clip.width, clip.height, clip.score, scenes[0].score) == (242, 182, 1000, 1000)
    assert texts == ["speed ×16"] * 30  # 940 steps in a second


def test_code_that_would_not_fit_is_left_out(train_on, command, monkeypatch):
    run = train_on("tests.toy_envs:Toy-v0", {"policy.hidden": [64]})
    assert command("export", run.path, "--trust", "--out", "a.html").code == 0
    whole = Path("a.html").read_text("utf-8")
    assert list(downloads_in(whole)) == ["agent.py", "agent.js", "agent.h"]
    assert "its env draws no pictures" in whole
    assert str(run.path.parent) not in whole

    monkeypatch.setattr(page, "MAX_BYTES", len(whole) - 1)
    assert command("export", run.path, "--trust", "--out", "a.html").code == 0
    assert "too large for this page" in (text := Path("a.html").read_text("utf-8"))
    assert not downloads_in(text)


@pytest.mark.slow
def test_a_team_of_unlike_seats_has_a_network_and_code_for_each(command):
    team = {"id": "tests.toy_seated:Signal"}
    table = {"evolution": "self_play", "env": team, "seats": {"teams": "one"}, "pictures": False}
    small = {"algorithm.population": 4, "validation.episodes": 2, "validation.fresh_episodes": 2}
    neuroevo.evolve(table, set=small, generations=1, out="run", engine="torch", progress=False)
    assert command("export", "run", "--trust", "--out", "a.html").code == 0
    text = Path("a.html").read_text("utf-8")
    assert (text.count("<video"), text.count("<svg")) == (1, 2)
    assert b"Signal, as listener" in downloads_in(text)["agent_listener.h"]


@pytest.mark.slow
def test_in_a_browser_it_plays_fits_and_asks_for_nothing(train_on, command, tmp_path):
    name, changes = "a &amp; 'b'", {"description": AWKWARD[2], "pictures": False}
    changes |= {"validation.every": 1, "algorithm.learning_rate": 1, "env.acts": "box"}
    run = train_on("tests.tools.exporting.agents:Awkward-v0", changes, name, generations=3)
    assert command("export", run.path, "--trust", "--out", "page.html").code == 0
    address = (tmp_path / "page.html").as_uri()

    with chromium(tmp_path) as browser:
        from selenium.webdriver.support.wait import WebDriverWait

        def each(selector, expression):
            found = f"[...document.querySelectorAll({selector!r})]"
            return browser.execute_script(f"return {found}.map(it => {expression})")

        patient = WebDriverWait(browser, 60, 0.05)
        for width in (1280, 320):
            set_width(browser, width)
            browser.get(address)
            patient.until(lambda _: each("video", "it.currentTime > 0")[0])
            patient.until(lambda _: all(each("video", "it.videoWidth > 0")))
            assert each("html", "it.scrollWidth")[0] <= width
            assert max(each("video, img, svg, a", "it.getBoundingClientRect().right")) <= width
        assert len(each("#generations video", "0")) > 1
        assert each("#curves img", "it.naturalWidth > 0") == [True, True]
        assert each("h1", "it.textContent") == [name]
        assert AWKWARD[2] in each("footer", "it.textContent")[0]
        assert {AWKWARD[0], AWKWARD[1]} < set(each("svg text", "it.textContent"))
        assert not each("script", "0")

        browser.find_element("partial link text", "Python").click()
        patient.until(lambda _: (tmp_path / "agent.py").exists())
        assert browser.get_log("browser") == []
        assert requests_of(browser) == [address] * 2
    act, seen = runpy.run_path("agent.py")["act"], np.linspace(-1, 1, len(AWKWARD))
    assert act(seen) == pytest.approx(run.best.act(seen), abs=1e-5)
