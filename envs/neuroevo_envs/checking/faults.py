"""A mistake in a compiled game: where it is, what it does, and how to mend it."""

import inspect
import linecache
from enum import IntEnum
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple


class Harm(IntEnum):
    MISLEADS = 1
    """Only its names or its pictures are wrong."""
    STOPS_TRAINING = 2
    """Its env works, but an engine would hang or fail."""
    BREAKS = 3
    """It would crash, hang or give wrong results, however it was played."""


class Place(NamedTuple):
    code: CodeType
    line: int

    @classmethod
    def of(cls, function: Any) -> "Place | None":
        """Its `def`, past any decorators."""
        code = getattr(inspect.unwrap(getattr(function, "py_func", function)), "__code__", None)
        if code is None:
            return None
        lines = (cls(code, code.co_firstlineno + down) for down in range(10))
        return next((each for each in lines if "def " in each.text), cls(code, code.co_firstlineno))

    @property
    def text(self) -> str:
        return linecache.getline(self.code.co_filename, self.line).strip()

    def __str__(self) -> str:
        return f"{Path(self.code.co_filename).name}, line {self.line}, in {self.code.co_name}"


class Fault(NamedTuple):
    harm: Harm
    place: Place | None
    cause: str
    remedy: str

    def __str__(self) -> str:
        if self.place is None:
            return f"{self.cause}.\n  {self.remedy}"
        quoted = f"\n    {self.place.text}" if self.place.text else ""
        return f"{self.place}: {self.cause}.{quoted}\n  {self.remedy}"
