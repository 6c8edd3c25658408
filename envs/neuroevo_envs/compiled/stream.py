"""An episode's random stream: SplitMix64 (Steele, Lea and Flood, 2014) on `state.random`.

The stream starts as the episode's seed.
"""

import math
from typing import Any

import numpy as np

from neuroevo_envs.compiled.kernels import compiled

INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@compiled
def next_word(state: Any) -> np.uint64:
    """The next 64 random bits."""
    state.random += INCREMENT
    return np.uint64(scrambled(state.random))


@compiled
def peek_word(state: Any) -> np.uint64:
    """What `next_word` will give, without drawing it."""
    return np.uint64(scrambled(state.random + INCREMENT))


@compiled
def scrambled(word: Any) -> Any:
    """The random bits for a state of the stream, or for an array of them."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@compiled
def below(state: Any, limit: int) -> int:
    """A whole number from 0 to `limit` - 1. Each chance is right to within 2**-32."""
    return int(np.int64(((next_word(state) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@compiled
def uniform(state: Any) -> float:
    """A number in [0, 1), with 53 random bits."""
    return as_uniform(next_word(state))


@compiled
def as_uniform(word: np.uint64) -> float:
    return float(np.int64(word >> np.uint64(11))) * 2.0**-53


@compiled
def odds(chance: float) -> int:
    """`chance` in the form that `happens` takes."""
    return int(np.int64(math.ceil(chance * 2.0**53)))  # CUDA rounds up to a float


@compiled
def happens(state: Any, odds: int) -> bool:
    """`uniform(state) < chance`, without leaving the integers."""
    return bool(np.int64(next_word(state) >> np.uint64(11)) < odds)
