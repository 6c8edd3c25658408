"""Fast neuroevolution of game-playing agents, on PyTorch."""

import lazy_loader

from neuroevo.problems import PROBLEMS
from neuroevo.protocol.world import install
from neuroevo.worlds import WORLDS

install(PROBLEMS, WORLDS)

# The public names are in __init__.pyi. They load on first use, so `--help` imports no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
