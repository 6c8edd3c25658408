"""Connect Four, which needs no code beyond its game."""

from neuroevo.protocol.world import Playable, World

WORLD = World(
    playable={"connect-four": Playable("neuroevo/ConnectFour-v0", pace=None, rival="connect-four")}
)
