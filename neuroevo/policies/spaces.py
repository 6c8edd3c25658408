"""From a policy's scores to an env's actions."""

import copy
import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any, Literal, NamedTuple, Self

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo.policies.dice import Dice, compile_draw, drawn, roll
from neuroevo_envs.compiled import compiled, maths
from neuroevo_envs.core.actions import takes_vector
from neuroevo_envs.core.errors import InputError

Floats = NDArray[np.float32]
Outputs = Literal["scores", "actions", "unit"]
"""What a policy gives for a Box: any numbers, the actions themselves, or actions from -1 to 1."""

_LOWEST = -3e38  # of a legal choice, which must still beat any other
_UNBOUNDED_FROM = 1e30  # envs often write the largest float for infinity


class Actions:
    """Turns `size` scores into an action of a space.

    Each part of a discrete action has a score for each of its choices, and the first highest is
    played, or one is drawn. Each number in a Box has one score, which is squashed into whatever
    bounds it has. Other `outputs` are clipped instead.
    """

    draws = False
    """Whether choices are drawn from the softmax of their scores."""
    may_draw = False
    """Whether compiled code must be able to draw, so that one kernel can play both ways."""

    def __init__(self, space: gym.Space[Any], outputs: Outputs = "scores") -> None:
        self.space = space
        self.outputs: Outputs = outputs if isinstance(space, Box) else "scores"
        self.shape: tuple[int, ...] = space.shape or ()
        self.parts = _parts(space)
        """How many choices each part has. A Box has no parts."""
        self.size = sum(self.parts) or math.prod(self.shape)
        self.is_vector = takes_vector(space)
        """Whether compiled rules take the action as an array of numbers, and not as one index."""
        self.width = math.prod(self.shape) if self.is_vector else 1
        self.dtype = np.float32 if self.is_vector else np.int64
        """With `width`, the numbers that compiled rules take for one action."""
        self.lowest = int(space.start) if isinstance(space, Discrete) else 0
        """What compiled rules take for the first choice."""
        self._box = _Bounds.of(space) if isinstance(space, Box) else None
        if isinstance(space, Box):
            self._finite = np.nan_to_num(space.low), np.nan_to_num(space.high)
        if self._box and outputs == "unit" and not self._box.is_closed:
            raise InputError(
                f"outputs from -1 to 1 cannot be stretched over {space}, which lacks a bound. "
                "Set policy.outputs = 'actions'"
            )

    def drawing(self, draws: bool) -> Self:
        """A copy that draws its choices, or one that plays the highest."""
        if draws and self._box:
            raise InputError(
                f"policy.sample draws among discrete choices, and {self.space} has none"
            )
        actions = copy.copy(self)
        actions.draws, actions.may_draw = draws, draws or self.may_draw
        return actions

    def rolled(self, dice: Dice, which: NDArray[np.int64]) -> Tensor | None:
        """The `uniforms` for one action from each of the streams `which`, if it draws."""
        return roll(dice, which, len(self.parts)) if self.draws else None

    def decode(
        self, scores: Tensor, mask: Tensor | None = None, uniforms: Tensor | None = None
    ) -> Tensor:
        """Scores [..., size] as actions [..., *space.shape]. `mask` flags the legal choices.

        With `uniforms` [..., parts], which are random numbers from 0 to 1, choices are drawn.
        """
        if self._box:
            ways = {
                "scores": self._box.squash,
                "actions": self._box.clip,
                "unit": self._box.stretch,
            }
            return ways[self.outputs](scores).reshape((*scores.shape[:-1], *self.shape))
        if mask is not None:
            scores = scores.nan_to_num(nan=_LOWEST).clamp(min=_LOWEST).where(mask, -torch.inf)
        parts = scores.split(self.parts, -1) if len(self.parts) > 1 else (scores,)
        if uniforms is None:
            choices = [part.argmax(-1) for part in parts]
        else:
            choices = [drawn(part, uniforms[..., at : at + 1]) for at, part in enumerate(parts)]
        if isinstance(self.space, Discrete):
            return choices[0] + self.lowest if self.lowest else choices[0]
        picks = torch.stack(choices, -1)
        start = picks.new_tensor(getattr(self.space, "start", 0))
        return picks.reshape(*picks.shape[:-1], *self.shape) + start

    def for_env(
        self, scores: Tensor, mask: Tensor | None = None, uniforms: Tensor | None = None
    ) -> NDArray[Any]:
        """`decode`, in the space's own dtype."""
        return self._in_space(self.decode(scores, mask, uniforms).cpu().numpy())

    def formulas(self) -> list[str]:
        """For exported code: each number of a Box action, as an expression in `scores`."""
        return list(map(self._box.formula, range(self.size))) if self._box else []

    def from_rules(self, taken: NDArray[Any]) -> NDArray[Any]:
        """The actions [N, *space.shape] for what compiled rules took: [N, 1], or [N, numbers]."""
        if self.is_vector or isinstance(self.space, Discrete):
            return self._in_space(taken.reshape(-1, *self.shape))
        parts = np.stack(np.unravel_index(taken[:, 0], self.parts), -1)
        return self._in_space(parts.reshape(-1, *self.shape) + self.space.start)  # type: ignore[attr-defined]

    def compile(self, *, is_masked: bool = False) -> Callable[[Floats, int, Any, Dice], int]:
        """`@compiled` `decode`: (array, where its scores start, mask, dice) to what the rules take.

        `dice` holds the stream to draw from, or is empty. A vector of actions takes the place of
        the scores, and the result is where it starts.
        """
        highest, draw = self.compile_highest(is_masked=is_masked), compile_draw(self.parts)
        drawn_choice = self.compile_highest()

        @compiled
        def pick(scores: Floats, start: int, mask: Any, dice: Dice) -> int:
            return highest(scores, start, mask)

        @compiled
        def pick_or_draw(scores: Floats, start: int, mask: Any, dice: Dice) -> int:
            if not len(dice):
                return highest(scores, start, mask)
            if is_masked:
                for choice in range(len(mask)):
                    scores[start + choice] = _if_legal(scores[start + choice], mask[choice])
            draw(scores, start, dice)
            return drawn_choice(scores, start, mask)

        return pick_or_draw if self.may_draw else pick

    def compile_keeping(self) -> Callable[[int, Floats, Any, int, int], None]:
        """`@compiled`: (what `compile` picked, its array, target, start, stride) writes it out."""
        width = self.width

        @compiled
        def keep_index(choice: int, scores: Floats, kept: Any, start: int, stride: int) -> None:
            kept[start] = choice

        @compiled
        def keep_vector(choice: int, scores: Floats, kept: Any, start: int, stride: int) -> None:
            for item in range(width):
                kept[start + item * stride] = scores[choice + item]

        return keep_vector if self.is_vector else keep_index

    def compile_highest(self, *, is_masked: bool = False) -> Callable[[Floats, int, Any], int]:
        """`compile`, with no dice."""
        if self._box:
            is_squashed = self.outputs == "scores"
            return self._box.compile() if is_squashed else self._box.compile_clip(self.outputs)
        parts, offsets, count = self.parts, (0, *accumulate(self.parts)), len(self.parts)
        lowest, best_of = self.lowest, _best_legal if is_masked else _best

        @compiled
        def decode_index(scores: Floats, start: int, mask: Any) -> int:
            index = 0
            for part, choices in enumerate(parts):
                index = index * choices + best_of(scores, start, mask, offsets[part], choices)
            return index + lowest

        @compiled
        def decode_bits(scores: Floats, start: int, mask: Any) -> int:
            for bit in range(count):
                scores[start + bit] = best_of(scores, start, mask, 2 * bit, 2)
            return start

        return decode_bits if self.is_vector else decode_index

    def _in_space(self, actions: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.space, Box):  # float32 may have rounded past a bound, or be NaN
            actions = np.fmin(np.fmax(actions, self._finite[0]), self._finite[1])
        return np.asarray(actions, self.space.dtype)


class _Bounds(NamedTuple):
    """Those of a Box, float32 [size], with 0 for one that is missing."""

    low: Tensor
    high: Tensor
    has_low: Tensor
    has_high: Tensor
    centre: Tensor
    radius: Tensor
    is_closed: bool
    is_whole: bool

    @classmethod
    def of(cls, box: Box) -> "_Bounds":
        low, high = (
            torch.tensor(b.astype(np.float64).ravel()).float() for b in (box.low, box.high)
        )
        has_low, has_high = low > -_UNBOUNDED_FROM, high < _UNBOUNDED_FROM
        low, high = low.where(has_low, 0), high.where(has_high, 0)
        kinds = bool((has_low & has_high).all()), not np.issubdtype(box.dtype, np.floating)
        return cls(low, high, has_low, has_high, (low + high) / 2, (high - low) / 2, *kinds)

    def squash(self, scores: Tensor) -> Tensor:
        device = scores.device
        actions = self.centre.to(device) + self.radius.to(device) * scores.tanh()
        if not self.is_closed:
            low, high, has_low, has_high = (each.to(device) for each in self[:4])
            above = low + nn.functional.softplus(scores)
            below = high - nn.functional.softplus(-scores)
            actions = actions.where(has_high, above).where(has_low, below.where(has_high, scores))
        return actions.round() if self.is_whole else actions

    def formula(self, item: int) -> str:
        """`squash` as text, before any rounding."""
        low, high, has_low, has_high, centre, radius = (each.numpy()[item] for each in self[:6])
        score = f"scores[{item}]"
        if has_low and has_high:
            shift, scale = f"{centre!s} + " * bool(centre), f"{radius!s} * " * bool(radius != 1)
            return f"{shift}{scale}tanh({score})"
        if has_low:
            return f"{low!s} + softplus({score})"
        return f"{high!s} - softplus(-{score})" if has_high else score

    def clip(self, actions: Tensor) -> Tensor:
        low, high, has_low, has_high = (each.to(actions.device) for each in self[:4])
        actions = actions.clamp(low.where(has_low, -torch.inf), high.where(has_high, torch.inf))
        return actions.round() if self.is_whole else actions

    def stretch(self, units: Tensor) -> Tensor:
        return self.clip(self.centre.to(units.device) + self.radius.to(units.device) * units)

    def compile(self) -> Callable[[Floats, int, Any], int]:
        low, high, has_low, has_high, centre, radius = (each.numpy() for each in self[:6])
        size, is_closed, is_whole = len(low), self.is_closed, self.is_whole

        @compiled
        def squash(scores: Floats, start: int, mask: Any) -> int:
            for item in range(size):
                action: Any = np.float64(scores[start + item])
                if is_closed or (has_low[item] and has_high[item]):
                    action = centre[item] + radius[item] * maths.tanh(action)
                    action = min(max(action, low[item]), high[item])
                elif has_low[item]:
                    action = low[item] + maths.softplus(action)
                elif has_high[item]:
                    action = high[item] - maths.softplus(-action)
                scores[start + item] = maths.nearest(action) if is_whole else action
            return start

        return squash

    def compile_clip(self, outputs: Outputs) -> Callable[[Floats, int, Any], int]:
        low = self.low.where(self.has_low, -torch.inf).numpy()
        high = self.high.where(self.has_high, torch.inf).numpy()
        centre, radius, is_unit = self.centre.numpy(), self.radius.numpy(), outputs == "unit"
        size, is_whole = len(low), self.is_whole

        @compiled
        def clip(scores: Floats, start: int, mask: Any) -> int:
            for item in range(size):
                action = scores[start + item]
                if is_unit:
                    action = centre[item] + radius[item] * action
                action = min(max(low[item], action), high[item])
                scores[start + item] = maths.nearest(np.float64(action)) if is_whole else action
            return start

        return clip


def _parts(space: gym.Space[Any]) -> tuple[int, ...]:
    match space:
        case Discrete():
            return (int(space.n),)
        case MultiDiscrete():
            return tuple(space.nvec.ravel().tolist())
        case MultiBinary():
            return (2,) * math.prod(space.shape)
        case Box():
            return ()
    raise InputError(
        f"a policy cannot act in {space}. Wrap the env so that it takes Discrete, MultiDiscrete, "
        "MultiBinary or Box actions"
    )


@compiled
def _best(scores: Floats, start: int, mask: Any, first: int, count: int) -> int:
    """Of the `count` choices from `first` on, the first with the highest score."""
    best, highest = 0, scores[start + first]
    for choice in range(1, count):
        if scores[start + first + choice] > highest:
            best, highest = choice, scores[start + first + choice]
    return best


@compiled
def _best_legal(scores: Floats, start: int, mask: Any, first: int, count: int) -> int:
    """`_best`, among the choices whose flag in `mask` is not 0."""
    best, highest = 0, np.float32(-np.inf)
    for choice in range(count):
        score = _if_legal(scores[start + first + choice], mask[first + choice])
        best = choice if score > highest else best
        highest = score if score > highest else highest
    return best


@compiled
def _if_legal(score: np.float32, flag: Any) -> np.float32:
    """A score that any legal choice beats if `flag` is 0, even one whose own score is NaN."""
    legal = score if score > np.float32(_LOWEST) else np.float32(_LOWEST)
    return legal if flag else np.float32(-np.inf)
