"""Pictures of tracks, and a way to drive them."""

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

SIZE = (160, 120)
BOOT = [(0.15, 0.15), (0.45, 0.15), (0.45, 0.5), (0.85, 0.5), (0.85, 0.85), (0.15, 0.85)]
"""No turn or mirror maps it to itself."""


def drawn(corners=BOOT, size=SIZE, width=12, road="black", paper="white", mode="RGB", closed=True):
    picture = Image.new(mode, size, paper)
    points = [tuple(point) for point in np.multiply([*corners, *corners[: 2 * closed]], size)]
    ImageDraw.Draw(picture).line(points, road, width, joint="curve")
    return picture


def make(**options):
    return gym.make("neuroevo_envs:neuroevo/Racing-v0", **options).unwrapped


def pilot(seen, speed=7):
    """Steer towards the side with more room, at a steady speed."""
    room = seen[7:11].sum() - seen[2:6].sum()
    return np.clip([3 * room, speed - 20 * (seen[-2] + 1)], -1, 1).astype(np.float32)


def race(env, seed, driver=pilot):
    """The last `info`, and whether time ran out."""
    (seen, info), has_ended, is_truncated = env.reset(seed=seed), False, False
    while not (has_ended or is_truncated):
        seen, _, has_ended, is_truncated, info = env.step(driver(seen))
    return info, is_truncated
