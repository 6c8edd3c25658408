"""Racing, which needs no code beyond its game."""

from neuroevo.protocol.world import Playable, World

WORLD = World(
    playable={"racing": Playable("neuroevo/Racing-v0", pace=None)},
    experiments=("racing",),
    gpu_trials={"racing": {"env": {"id": "neuroevo/Racing-v0"}}},
)
