"""Follows the tutorial to the letter, in the current folder, with the `neuroevo` on the PATH.

`.ci/check-install` runs it on an installed wheel. Each window opens for real, and gets an Esc.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from PIL import Image
from screen import Screen, wait_until

PAGE = (Path(__file__).parents[1] / "docs/tutorials/first-steps.md").read_text("utf-8")


def run(line, screen):
    """Its exit code, and all that it printed."""
    print("$", line, flush=True)
    words = shlex.split(line)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, env=os.environ | screen.env, **pipes) as process:
        if "--watch" in words or (words[1] in ("play", "render") and "--out" not in words):
            screen.focus("neuroevo", process)
            wait_until(lambda: len(Image.fromarray(screen.picture()).getcolors(10**6)) > 50)
            screen.keys("Escape")
        printed, _ = process.communicate()
    return process.returncode, printed


def follow(screen):
    printed = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.M | re.S):
        if language == "python":
            Path(code.split()[1]).write_text(code, "utf-8")
        for line in code.splitlines() * (language == "sh"):
            if not line.startswith("pip install"):
                exit_code, printed[line] = run(line, screen)
                assert exit_code == 0, printed[line]
                assert "warning" not in printed[line], printed[line]
    return printed


def won(text):
    return float(re.search(r"(?:winning|win rate) +([\d.]+)%", text)[1])


with Screen() as screen:
    assert not list(Path.cwd().iterdir()), "start in an empty folder"
    printed = follow(screen)
    assert won(printed["neuroevo evaluate runs/birds"]) >= 99
    assert won(next(text for line, text in printed.items() if "--env lander" in line)) >= 90
    assert Image.open("birds.gif").n_frames > 100
    assert Image.open("curves.png").width > 500

    game = Path("lander.py")
    game.write_text(game.read_text("utf-8").replace('"speed": np.float64', '"speed": np.int64'))
    exit_code, message = run("neuroevo check-game lander:Lander-v0", screen)
    assert exit_code == 2
    assert re.search(r"```text\n(.*?)```", PAGE, re.S)[1] in message, message
