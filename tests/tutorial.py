"""Follows the README and the tutorials to the letter, with the `neuroevo` and `python` on the PATH.

`.ci/check-install` runs it on an installed wheel, in an empty folder. Each window opens for real,
and gets an Esc.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from PIL import Image
from screen import Screen, wait_until

ROOT = Path(__file__).parents[1]
INSTALLING = ("pip install", "make ", "source ")


def run(line, screen):
    """Its exit code, and all that it printed."""
    print("$", line, flush=True)
    words = shlex.split(line, comments=True)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, env=os.environ | screen.env, **pipes) as process:
        if "--watch" in words or (words[1] in ("play", "render") and "--out" not in words):
            screen.focus("neuroevo", process)
            wait_until(lambda: len(Image.fromarray(screen.picture()).getcolors(10**6)) > 50)
            screen.keys("Escape")
        printed, _ = process.communicate()
    return process.returncode, printed


def lines_of(page):
    """Its commands in order. Python that it does not say to save runs as one script."""
    lines, script = [], Path(f"{page.stem}_page.py")
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "sh":
            lines += [line for line in code.splitlines() if not line.startswith(INSTALLING)]
        elif named := re.match(r"# (\S+\.py)\n", code):
            Path(named[1]).write_text(code, "utf-8")
        elif language == "python":
            lines += [f"python {script}"] * (not script.exists())
            with script.open("a", encoding="utf-8") as file:
                file.write(code)
    return lines


def printed_by(phrase):
    return next(text for line, text in printed.items() if phrase in line)


def won(text):
    return float(re.search(r"(?:winning|win rate) +([\d.]+)%", text)[1])


with Screen() as screen:
    assert not list(Path.cwd().iterdir()), "start in an empty folder"
    printed = {}
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))):
        for line in lines_of(page):
            exit_code, printed[line] = run(line, screen)
            assert exit_code == 0, printed[line]
            assert "warning" not in printed[line], printed[line]

    assert won(printed["neuroevo evaluate runs/birds"]) >= 99
    assert Image.open("birds.gif").n_frames > 100
    assert Image.open("curves.png").width > 500
    assert "The algorithm is es," in printed_by("--env lander")
    assert won(printed_by("--env lander")) >= 90
    assert won(printed_by("evaluate runs/pong")) >= 80
    for shown in ("[45.  17.2]", "[28.1 18.8]\nTrue", "'layers': 2, 'rule': 'adam'"):
        assert shown in printed_by("your-own-function"), printed_by("your-own-function")

    game = Path("lander.py")
    game.write_text(game.read_text("utf-8").replace('"speed": np.float64', '"speed": np.int64'))
    exit_code, message = run("neuroevo check-game lander:Lander-v0", screen)
    assert exit_code == 2
    page = (ROOT / "docs/tutorials/your-own-game.md").read_text("utf-8")
    assert re.search(r"```text\n(.*?)```", page, re.S)[1] in message, message
