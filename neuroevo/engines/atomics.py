"""Reading and adding to an int64 array that threads share, in compiled code."""

from typing import Any

from numba import types

from neuroevo_envs.compiled.kernels import primitive


def _first_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


@primitive
def fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _first_item(context, builder, signature, values)
        return builder.atomic_rmw("add", address, values[1], "monotonic")

    return types.int64(counter, types.int64), emit


@primitive
def read_afresh(_: Any, flag: Any) -> Any:
    """`flag[0]`, read in a way that the compiler cannot lift out of a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_first_item(context, builder, signature, values), "monotonic", 8)

    return types.int64(flag), emit
