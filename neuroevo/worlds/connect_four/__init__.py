"""Connect Four, which needs no code beyond its game."""

from neuroevo.protocol.world import Playable, World

WORLD = World(
    playable={"connect-four": Playable("neuroevo/ConnectFour-v0", pace=None, rival="connect-four")},
    gpu_trials={
        "connect four": {
            "evolution": "self_play",
            "env": {"id": "neuroevo/ConnectFour-v0", "observation": "moves", "opening": 4},
            "policy": {"kind": "move_rater", "hidden": [32]},
        }
    },
)
