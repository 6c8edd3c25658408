"""All of a run's randomness, derived from (run seed, purpose, generation).

No generator's state has to be saved or sent anywhere, so resuming is exact. Episode seeds fall in
three ranges that cannot meet: users and evaluation below 2**32, validation from 2**61, and
training from 2**62.
"""

import hashlib
import math

import torch
from torch import Tensor

USER_SEEDS = 2**32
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


def training_seeds(seed: int, generation: int, shape: tuple[int, ...]) -> Tensor:
    first = _TRAINING_START + derive(seed, "training", generation)
    return (torch.arange(math.prod(shape)) + first).view(shape)


def validation_seeds(seed: int, count: int) -> Tensor:
    """The same for a whole run, so that all its candidates meet the same games."""
    return torch.arange(count) + (_VALIDATION_START + derive(seed, "validation"))
