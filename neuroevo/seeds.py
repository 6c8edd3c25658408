"""All of a run's randomness, derived from (run seed, purpose, generation).

No generator's state has to be saved or sent anywhere, so resuming is exact. Episode seeds fall in
three ranges that cannot meet: users and evaluation below 2**32, validation from 2**61, and
training from 2**62. Many a foreign env passes its seed to a 32-bit generator, so theirs are
`small`: two ranges below 2**31, far from any seed that people type.
"""

import hashlib
import math

import numpy as np
import torch
from torch import Tensor

USER_SEEDS = 2**32
SMALL_SEEDS = range(1_500_000_000, 2_000_000_000)
_SMALL_VALIDATION, _SMALL_TRAINING = SMALL_SEEDS[:100_000_000], SMALL_SEEDS[100_000_000:]
_MOST = 2**26
"""The most seeds that are ever asked for at once."""
_VALIDATION_START = 2**61
_TRAINING_START = 2**62


def derive(seed: int, purpose: str, generation: int = 0) -> int:
    """A number below 2**60 that is unrelated to that of any other arguments."""
    digest = hashlib.blake2b(f"{seed}/{purpose}/{generation}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 4


def generator(
    seed: int, purpose: str, generation: int = 0, device: torch.device | str = "cpu"
) -> torch.Generator:
    return torch.Generator(device).manual_seed(derive(seed, purpose, generation))


def training_seeds(
    seed: int, generation: int, shape: tuple[int, ...], *, small: bool = False
) -> Tensor:
    count, offset = math.prod(shape), derive(seed, "training", generation)
    first = _within(_SMALL_TRAINING, offset, count) if small else _TRAINING_START + offset
    return torch.from_numpy(np.arange(first, first + count).reshape(shape))


def validation_seeds(seed: int, count: int, *, small: bool = False) -> Tensor:
    """The same for a whole run, so that all its candidates meet the same games."""
    offset = derive(seed, "validation")
    first = _within(_SMALL_VALIDATION, offset, _MOST) if small else _VALIDATION_START + offset
    return torch.arange(count) + first


def _within(seeds: range, offset: int, count: int) -> int:
    return seeds[offset % (len(seeds) - count)]
