"""The figures of docs/games/racing.md: `python -m studies.racing [CHECKPOINT ...]`.

Each agent drives fresh seeded tracks, and pictures of a kind that no training or validation sees.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline
from tabulate import tabulate

import neuroevo
from neuroevo_envs import make_game

TRACKS, PICTURES, STARTS = 10_000, 100, 10


def sketch(seed):
    """A loop as by hand: smooth or cornered, shaky, and from a pen's line to a wide brush."""
    random = np.random.default_rng(seed)
    count, size = random.integers(4, 15), random.integers(300, 700, 2)
    angles = (np.arange(count) + random.uniform(-0.35, 0.35, count)) * 2 * np.pi / count
    knots = random.uniform(0.3, 1, count) * np.exp(1j * angles)
    knots, times = np.append(knots, knots[0]), np.linspace(0, count, 3000)
    if random.random() < 0.3:
        line = np.interp(times, range(count + 1), knots)
    else:
        line = CubicSpline(range(count + 1), knots, bc_type="periodic")(times)
    line *= np.exp(1j * random.uniform(-1.2, 1.2) * abs(line))  # a swirl, for overhanging turns

    def wobble(waves):
        heights = random.uniform(-1, 1, waves)
        wave = CubicSpline(np.linspace(0, count, waves + 1), [*heights, heights[0]], 0, "periodic")
        return wave(times)

    line += random.uniform(0, 0.012) * (wobble(90) + 1j * wobble(90))
    radii = random.uniform(0.05, 1) ** 1.5 * 0.06 * size.min() + 0.6
    radii *= 2 ** (random.random() * wobble(8))
    xs, ys = ((0.1 + 0.8 * (v - v.min()) / np.ptp(v)) for v in (line.real, line.imag))
    picture = Image.new("L", tuple(2 * size), 255)
    for x, y, r in zip(2 * size[0] * xs, 2 * size[1] * ys, 2 * radii, strict=True):
        ImageDraw.Draw(picture).ellipse((x - r, y - r, x + r, y + r), 0)
    return picture.reduce(2)


def tracks_of(seeds):
    """Those of the sketches whose line does not run into itself."""
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            sketch(seed).save(path := Path(folder, f"{seed}.png"))
            try:
                yield make_game("neuroevo/Racing-v0", track=path).track
            except neuroevo.InputError as error:
                print(error, file=sys.stderr)


def main(checkpoints):
    fresh = {name: neuroevo.load(name).evaluate(TRACKS).results for name in checkpoints}
    won = {name: [] for name in checkpoints}
    for track in tracks_of(range(1000, 1000 + PICTURES)):
        for name in checkpoints:
            agent = neuroevo.load(name, set={"env.track": track})
            won[name].append(agent.evaluate(STARTS).results["won"].mean())
    rows = [
        (name, each["won"].mean(), each["speed"].mean(), len(won[name]), np.mean(won[name]))
        for name, each in fresh.items()
    ]
    print(tabulate(rows, ["agent", "tracks finished", "m/s", "pictures", "their races finished"]))


if __name__ == "__main__":
    main(sys.argv[1:] or ["racing"])
