"""Writing a program by doing arithmetic on arrays of ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo.policies.module.traced.program import Ids, Step, UntraceableError

Operand: TypeAlias = "Numbers | float"

_MAX_PRODUCTS = 2**12
"""In a product of matrices that is no layer, which is worked out far more slowly."""


class Builder:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.lowest = np.empty(0)
        """By id, a bound that the number never falls below."""
        self.is_weight = np.empty(0, bool)
        self._layers: dict[tuple[int, bytes], Ids] = {}
        """The biases that are stored with each matrix of weights."""
        self._in_layers = np.empty(0, np.int64)

    def new(self, lowest: NDArray[Any], *, is_weight: bool = False) -> Numbers:
        """Numbers in the shape of their bounds. A constant's bound is its value."""
        ids = len(self.lowest) + np.arange(lowest.size)
        self.lowest = np.append(self.lowest, lowest)
        self.is_weight = np.append(self.is_weight, np.full(lowest.size, is_weight))
        return Numbers(self, ids.reshape(lowest.shape))

    def constant(self, values: ArrayLike) -> Numbers:
        return self.new(np.asarray(values, np.float32), is_weight=True)

    def unknown(self, shape: Sequence[int], cause: str) -> Numbers:
        """Results that cannot be compiled, which matters only if the scores depend on them."""
        return self.step("unknown", cause, (), np.full(shape, -np.inf))

    def step(
        self,
        kind: Literal["map", "fold", "dense", "unknown"],
        function: str,
        operands: Sequence[Ids],
        lowest: NDArray[Any],
    ) -> Numbers:
        results = self.new(np.asarray(lowest))
        if lowest.size:
            self.steps.append(Step(kind, function, tuple(operands), results.ids.ravel()))
        return results

    def product(self, left: Numbers, right: Numbers, biases: Numbers | None = None) -> Numbers:
        """`left` [n, k] times `right` [k, m], plus `biases`, which broadcast to [n, m]."""
        if (own := self._biases_with(right.ids.T, biases)) is not None:
            blank = np.full(len(own), -np.inf)
            rows = [self.step("dense", "identity", (r, right.ids.T, own), blank) for r in left.ids]
            found = Numbers(self, np.stack([row.ids for row in rows]))
            if biases is not None and np.array_equal(biases.ids.ravel(), own):
                return found
            if self.lowest[own].any():  # these came with the same weights in another layer
                found -= Numbers(self, own)
        elif self.is_weight[left.ids].all() and not self.is_weight[right.ids].all():
            found = self.product(right.transposed(), left.transposed()).transposed()
        elif left.ids.size * right.ids.shape[1] <= _MAX_PRODUCTS:
            found = (left[:, None] * right.transposed()).folded("add", [2])
        else:
            raise UntraceableError("it multiplies large matrices that are not plain weights")
        return found if biases is None else found + biases

    def _biases_with(self, matrix: Ids, biases: Numbers | None) -> Ids | None:
        """None unless `matrix` can be a dense layer's, in which each weight has one place."""
        key = len(matrix), matrix.tobytes()
        if key not in self._layers and self._are_free(matrix):
            self._in_layers = np.append(self._in_layers, matrix)
            fits = biases is not None and biases.ids.shape[-1:] == (biases.ids.size,) == key[:1]
            if biases is None or not (fits and self._are_free(biases.ids)):
                biases = self.constant(np.zeros(len(matrix)))
            self._layers[key] = biases.ids.ravel()
            self._in_layers = np.append(self._in_layers, biases.ids)
        return self._layers.get(key)

    def _are_free(self, ids: Ids) -> bool:
        uses = np.bincount(np.append(self._in_layers, ids))
        return bool(ids.size and self.is_weight[ids].all() and uses.max() == 1)


@dataclass(frozen=True)
class Numbers:
    """A tensor of a program. Arithmetic on it broadcasts, and adds steps to the program."""

    builder: Builder
    ids: Ids

    @property
    def lowest(self) -> NDArray[np.float64]:
        return self.builder.lowest[self.ids]

    def mapped(self, function: str, *others: Operand) -> Numbers:
        given = (self, *others)
        shape = np.broadcast_shapes(*(x.ids.shape for x in given if isinstance(x, Numbers)))
        spread = [self.spread(each, shape) for each in given]
        operands = [each.ids.flatten() for each in spread]
        if function == "multiply" and np.array_equal(operands[0], operands[1]):
            return self.builder.step("map", function, operands, np.zeros(shape))
        lowest = _lowest_of(function, *(each.lowest for each in spread))
        return self.builder.step("map", function, operands, lowest)

    def folded(self, function: str, axes: Sequence[int], *, keep: bool = False) -> Numbers:
        """With no `axes`, over all of them."""
        axes = [axis % self.ids.ndim for axis in axes] or list(range(self.ids.ndim))
        rows = np.moveaxis(self.ids, axes, range(-len(axes), 0))
        rows = rows.reshape(*rows.shape[: rows.ndim - len(axes)], -1)
        lowest = getattr(np, function).reduce(self.builder.lowest[rows], -1)
        found = self.builder.step("fold", function, [rows.reshape(-1, rows.shape[-1])], lowest)
        return Numbers(self.builder, np.expand_dims(found.ids, axes)) if keep else found

    def reshaped(self, *shape: int) -> Numbers:
        return Numbers(self.builder, self.ids.reshape(shape))

    def transposed(self) -> Numbers:
        return Numbers(self.builder, self.ids.T)

    def __getitem__(self, index: Any) -> Numbers:
        return Numbers(self.builder, self.ids[index])

    def __add__(self, other: Operand) -> Numbers:
        return self.mapped("add", other)

    def __sub__(self, other: Operand) -> Numbers:
        return self.mapped("subtract", other)

    def __mul__(self, other: Operand) -> Numbers:
        return self if other == 1 else self.mapped("multiply", other)

    def __truediv__(self, other: Operand) -> Numbers:
        return self.mapped("divide", other)

    def __rsub__(self, other: float) -> Numbers:
        return self.spread(other, self.ids.shape) - self

    def __rtruediv__(self, other: float) -> Numbers:
        return self.spread(other, self.ids.shape) / self

    def spread(self, operand: Operand, shape: tuple[int, ...]) -> Numbers:
        if isinstance(operand, Numbers):
            return Numbers(self.builder, np.broadcast_to(operand.ids, shape))
        return self.builder.constant(np.full(shape, operand))


@np.errstate(invalid="ignore")
def _lowest_of(function: str, *given: NDArray[np.float64]) -> NDArray[np.float64]:
    """Enough to show that a variance is not negative, and that a norm plus a little is not 0."""
    first, last, none = given[0], given[-1], np.full(np.shape(given[0]), -np.inf)
    match function:
        case "add":
            return first + last
        case "maximum":
            return np.maximum(first, last)
        case "multiply":
            return np.where(np.minimum(first, last) >= 0, first * last, none)
        case "sqrt":
            return np.sqrt(np.maximum(first, 0))
        case "abs" | "exp" | "relu" | "sigmoid":
            return np.zeros_like(none)
    return none
