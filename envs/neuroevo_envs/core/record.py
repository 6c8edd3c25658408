"""A state as Python sees it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FIELDS = np.void.__dict__["dtype"].__get__


class Record(np.void):  # type: ignore[misc]
    """Its fields are its attributes, as in compiled code.

    In NumPy's own record, a field such as `size`, `shape` or `max` hides behind the method.
    """

    def __getattribute__(self, name: str) -> Any:
        if name not in (_FIELDS(self).fields or ()):
            return super().__getattribute__(name)
        value = np.void.__getitem__(self, name)
        return as_records(value) if value.dtype.names else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in (_FIELDS(self).fields or ()):
            raise AttributeError(f"the state has no field {name!r}")
        np.void.__setitem__(self, name, value)


def as_records(array: NDArray[np.void]) -> Any:
    """A writable view of a structured array, or of one item, whose items are `Record`s."""
    return array.view((Record, array.dtype))
