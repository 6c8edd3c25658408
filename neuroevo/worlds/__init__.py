"""One folder for each world, which declares in its `WORLD` what it needs beyond its game."""

from importlib import import_module

from neuroevo.protocol.world import World

NAMES = (
    "snake",
    "flappy",
    "racing",
    "volley",
    "connect_four",
    "walker",
    "arena",
    "organisms",
    "meadow",
    "xor",
    "double_pole",
)
"""The one table of the worlds."""

WORLDS: tuple[World, ...] = tuple(import_module(f"{__name__}.{n}").WORLD for n in NAMES)
