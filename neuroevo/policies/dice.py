"""Drawing a choice from its scores, with the chances that a softmax gives them.

Each seat of an episode has a SplitMix64 stream for this, apart from the game's own, so a replay of
its actions is the same game. Each part of each action takes one uniform number, and plays the first
choice at which the running sum of the chances is above that number.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from neuroevo_envs.compiled import compiled, maths, stream

Dice = NDArray[np.uint64]
"""Streams, each as the one word that is its state."""

_APART = 0xD1B54A32D192ED03
_BELOW_ONE = 1 - 2.0**-53


@compiled
def first_word(seed: Any, seat: int) -> Any:
    """Where the stream of a seat starts, for a uint64 seed."""
    return seed ^ (np.uint64(_APART) + np.uint64(seat) * np.uint64(2**32))


def dice_for(seeds: ArrayLike, seat: int = 0) -> Dice:
    """A new stream for each seed: [N]."""
    return first_word(np.ravel(seeds).astype(np.uint64), seat)  # type: ignore[no-any-return]


def roll(dice: Dice, which: NDArray[np.int64], count: int) -> Tensor:
    """The next `count` uniform numbers of the streams `which`: float64 [*which.shape, count]."""
    words = dice[which][..., None] + np.arange(1, count + 1, dtype=np.uint64) * stream.INCREMENT
    dice[which] = words[..., -1]
    return torch.from_numpy((stream.scrambled(words) >> np.uint64(11)) * 2.0**-53)


def drawn(scores: Tensor, uniforms: Tensor) -> Tensor:
    """For scores [..., choices] and uniform numbers [..., 1], the choices [...]."""
    gaps = scores.double() - scores.amax(-1, keepdim=True).double()
    sums = gaps.masked_fill(gaps.isnan(), 0).exp().cumsum(-1)
    bar = uniforms.to(sums).minimum(sums.new_tensor(_BELOW_ONE)) * sums[..., -1:]
    return (sums[..., :-1] <= bar).sum(-1)


def compile_draw(parts: tuple[int, ...]) -> Callable[[NDArray[np.float32], int, Dice], None]:
    """`@compiled`: (array, where its scores start, one stream) makes what it draws the highest."""

    @compiled
    def draw(scores: NDArray[np.float32], start: int, dice: Dice) -> None:
        for choices in parts:
            dice[0] += stream.INCREMENT
            _draw_one(scores, start, choices, stream.as_uniform(stream.scrambled(dice[0])))
            start += choices

    return draw


@compiled
def _draw_one(scores: NDArray[np.float32], start: int, choices: int, uniform: float) -> None:
    highest, total = scores[start], 0.0
    for choice in range(1, choices):
        highest = max(highest, scores[start + choice])
    for choice in range(choices):
        gap = np.float64(scores[start + choice]) - np.float64(highest)
        scores[start + choice] = maths.decay(-gap) if gap < 0 else 1.0
        total += scores[start + choice]
    bar, total = uniform * total, 0.0
    for choice in range(choices):  # of equal scores, the first is played
        total += scores[start + choice]
        scores[start + choice] = total > bar
