"""Calling the user's functions, and checking what they give. For workers, it loads no torch."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.usercode.names import name_of
from neuroevo_envs.core.errors import InputError, UsersCodeError, blame, shown

Function = Callable[..., Any]
_SHOWN_NUMBERS = 50


@dataclass(frozen=True)
class Caller:
    """A point's row is its values, any descriptors, and with constraints how far it breaks them."""

    function: Function
    descriptors: Function | None
    constraints: Function | None
    values: int | None
    """How many numbers `function` gives, if that is known yet."""
    described: int | None
    """The same for `descriptors`."""

    @property
    def width(self) -> int:
        return (self.values or 0) + (self.described or 0) + bool(self.constraints)

    def call_each(
        self,
        arguments: Iterable[Any],
        batch: tuple[Any, ...],
        rows: list[Any],
        original: Callable[[int], Any],
    ) -> None:
        """Append to `rows`, which keeps all that came before an error. A row of one is a float.

        `original` makes an argument again, by its index, for a message: a call may have changed it.
        """
        function, first = self.function, len(rows)
        try:
            if self.width > 1:
                for argument in arguments:
                    rows.append(np.concat(self.parts(argument, batch)))
                return
            for argument in arguments:
                value = function(argument, *batch) if batch else function(argument)
                rows.append(value if isinstance(value, float) else self._values(_flat(value))[0])
        except (Exception, SystemExit) as error:
            raise self.blamed(error, original(len(rows) - first)) from error

    def call_batched(self, arguments: Any) -> list[NDArray[Any]]:
        """`parts`, for an array of points: [N, any] each."""
        count = len(arguments)
        try:
            return self._parts(arguments, (), lambda given: _columns(given, count))
        except (Exception, SystemExit) as error:
            raise self.blamed(error, arguments) from error

    def parts(self, argument: Any, batch: tuple[Any, ...]) -> list[NDArray[Any]]:
        """What each of the functions adds to a row."""
        return self._parts(argument, batch, _flat)

    def probe(self, space: Any, point: Any, *, batched: bool) -> list[NDArray[Any]]:
        """`parts`, for one point of a `Space`."""
        if batched:
            return [each[0] for each in self.call_batched(space.arguments(point))]
        try:
            return self.parts(space.argument(point), ())
        except (Exception, SystemExit) as error:
            raise self.blamed(error, space.argument(point)) from error

    def blamed(self, error: BaseException, argument: Any) -> InputError:
        name = name_of(self.function).partition(":")[2]
        if isinstance(error, _WrongValueError):
            return InputError(f"{error}. The point was {_in_words(argument)}")
        message = f"{blame(f'the call of {name}', error)}\nThe point was {_in_words(argument)}"
        return UsersCodeError(message)

    def _parts(self, argument: Any, batch: tuple[Any, ...], read: Function) -> list[NDArray[Any]]:
        spares = _copies(argument, bool(self.descriptors) + bool(self.constraints))
        parts = [self._values(read(self.function(argument, *batch)))]
        if self.descriptors:
            parts.append(read(self.descriptors(next(spares))))
            _check_count(parts[-1], self.described, "descriptors", "descriptor_count")
        if self.constraints:
            excess = np.maximum(read(self.constraints(next(spares))), 0).sum(-1, keepdims=True)
            parts.append(np.where(np.isnan(excess), np.inf, excess))
        return parts

    def _values(self, values: NDArray[Any]) -> NDArray[Any]:
        _check_count(values, self.values, "the function", "objectives")
        return values


class _WrongValueError(Exception):
    """A function returned what it should not."""


def _check_count(numbers: NDArray[Any], expected: int | None, giver: str, setting: str) -> None:
    if not (count := numbers.shape[-1]) or expected not in (None, count):
        raise _WrongValueError(
            f"{giver} gave {count:,} numbers for a point, where {expected or 1} should come. If it "
            f"always gives that many, set {setting}"
        )


def _copies(argument: Any, count: int) -> Iterator[Any]:
    """Made at once, before a function can change the argument. An option stays the very object."""
    duplicate: Function = dict if isinstance(argument, dict) else copy.deepcopy
    return iter([duplicate(argument) for _ in range(count)])


def _array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu().double().numpy()
    array = np.asarray(float(value) if isinstance(value, Real) else value)
    if array.dtype.kind not in "biuf":
        raise _WrongValueError(f"a function should return real numbers, not {shown(value)}")
    return array.astype(np.float64)


def _flat(value: Any) -> NDArray[Any]:
    if isinstance(value, tuple | list) and value:
        return np.concat([_flat(each) for each in value])
    return _array(value).reshape(-1)


def _columns(value: Any, count: int) -> NDArray[Any]:
    """[count, any], from an array, a list with an item for each point, or a tuple of those."""
    if isinstance(value, list) and len(value) == count:
        rows = [_flat(each) for each in value]
        if len({len(row) for row in rows}) == 1:
            return np.stack(rows)
    if isinstance(value, tuple | list) and value:
        return np.hstack([_columns(each, count) for each in value])
    if (array := _array(value)).shape[:1] != (count,):
        raise _WrongValueError(
            f"with batched=True, each function takes {count} points at once, and should return a "
            f"row for each, not an array of shape {list(array.shape)}"
        )
    return array.reshape(count, -1)


def _in_words(argument: Any) -> str:
    """In full precision, so that the call can be repeated."""
    if hasattr(argument, "state_dict"):
        return f"a {type(argument).__name__} with a candidate's weights"
    if not hasattr(argument, "tolist"):
        return repr(argument)
    numbers = argument.reshape(-1)
    if len(numbers) <= _SHOWN_NUMBERS:
        return repr(argument.tolist())
    return f"of shape {list(argument.shape)}, and began {numbers[:_SHOWN_NUMBERS].tolist()}"
