"""Slime volleyball, which needs no code beyond its game."""

from neuroevo.protocol.world import Playable, World

WORLD = World(playable={"volley": Playable("neuroevo/Volley-v0", pace=None, rival="volley")})
