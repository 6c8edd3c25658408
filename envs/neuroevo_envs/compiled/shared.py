"""Read-only arrays that all of a game's episodes share, such as a map.

A state holds only a handle to each: its address and its shape. So an array of any size costs an
episode a few words, and other contents or another shape need no compiling.
"""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.compiled.kernels import compiled_as
from neuroevo_envs.core.errors import InputError

Arrays = Mapping[str, NDArray[Any]]

_ADDRESS = "address_of_"
"""How the name of a handle's first field begins. The items' type follows, for the compiler."""

_by_digest: dict[str, NDArray[Any]] = {}
_by_address: dict[int, NDArray[Any]] = {}
"""Any copy of a state may point at these, so they stay until the process ends."""


def _array_at(_: Any, handle: Any) -> Any:
    """A `@compiled` function could not return this array, since it counts no references."""
    names = [name for name, _ in getattr(handle, "members", ())]
    if not (names and names[0].startswith(_ADDRESS)):
        return None
    item = np.dtype(names[0].removeprefix(_ADDRESS))
    kind = types.Array(numba.from_dtype(item), len(names) - 1, "C", readonly=True)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, *shape = (
            builder.load(
                cgutils.get_record_member(builder, values[0], handle.offset(name), cgutils.intp_t)
            )
            for name in names
        )
        strides = [cgutils.intp_t(item.itemsize)]
        for size in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return kind(handle), emit


@compiled_as(_array_at)
def read(handle: Any) -> NDArray[Any]:
    """One of `Game.shared_arrays`, in compiled rules or in Python. Nothing is copied.

    Args:
        handle: The state's field of the array's name.

    Returns:
        The array, which cannot be written to.

    Examples:
        In the rules, `shared.read(state.walls)[row, col]` is one cell of the array "walls".
    """
    return _by_address[handle.item()[0]]


def held(arrays: Mapping[str, ArrayLike]) -> Arrays:
    """This process's one read-only copy of each."""
    return {name: _held(name, np.asarray(array)) for name, array in arrays.items()}


def handle_fields(arrays: Arrays) -> dict[str, np.dtype[Any]]:
    """The fields that a state needs for them."""
    fields = {}
    for name, array in arrays.items():
        words = _ADDRESS + array.dtype.name, *(f"size_{axis}" for axis in range(array.ndim))
        fields[name] = np.dtype([(word, np.int64) for word in words])
    return fields


def link(
    states: NDArray[Any],
    arrays: Arrays,
    address_of: Callable[[NDArray[Any]], int] = lambda array: array.ctypes.data,
) -> None:
    """Point the states' handles at `held` arrays, or at their copies on a GPU."""
    for name, array in arrays.items():
        states[name] = address_of(array), *array.shape


def digest(array: NDArray[Any]) -> str:
    """Of a contiguous array's type, shape and contents."""
    return f"{array.dtype}{array.shape}{hashlib.sha256(array.data).hexdigest()}"


def _held(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "biuf" or array.dtype.char in "eg" or not array.ndim:
        raise InputError(
            f"the shared array {name!r} should be an array of bools, integers, float32 or float64, "
            f"but holds {array.dtype} and has the shape {array.shape}"
        )
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if (key := digest(array)) not in _by_digest:
        copy = array.copy()
        copy.flags.writeable = False
        _by_address[copy.ctypes.data] = copy
        _by_digest.setdefault(key, copy)
    return _by_digest[key]
