"""Slime volleyball, which needs no code beyond its game."""

from neuroevo.protocol.world import Playable, World

WORLD = World(
    playable={"volley": Playable("neuroevo/Volley-v0", pace=None, rival="volley")},
    experiments=("volley",),
    gpu_trials={
        "volley": {
            "evolution": "self_play",
            "env": {"id": "neuroevo/Volley-v0", "max_steps": 120},
            "policy": {"hidden": [16, 16], "activation": "softsign"},
        }
    },
)
