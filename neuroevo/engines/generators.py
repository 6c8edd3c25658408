"""The global generators of Python, NumPy and torch, from which many envs draw."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)


def position() -> tuple[Any, ...]:
    """It changes with each draw from any of them."""
    _, words, *rest = np.random.get_state()
    return (
        random.getstate(),
        np.array(words).tobytes(),
        rest,
        torch.get_rng_state().numpy().tobytes(),
    )


@contextmanager
def kept() -> Iterator[None]:
    """Afterwards they go on from where the user's own code left them."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])
