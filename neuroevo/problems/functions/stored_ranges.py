"""Ranges as an experiment holds them. TOML has no None and no tuple, and no place for an object."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from neuroevo.problems.functions.ranges import Choice, Float, Int, Range
from neuroevo_envs.core.errors import InputError, shown
from neuroevo_envs.core.settings import Settings

_NO_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Spelled(Settings):
    """An option that TOML cannot hold: a Python literal, or else only a label for an object."""

    literal: str | None = None
    label: str | None = None

    def value(self) -> Any:
        try:
            return self.label if self.literal is None else ast.literal_eval(self.literal)
        except _NO_LITERAL:
            raise InputError(f"{shown(self.literal)} is not a Python literal") from None


class StoredRange(Settings):
    name: str
    type: Literal["float", "int", "choice"] = "float"
    low: StrictInt | float | None = None
    high: StrictInt | float | None = None
    log: bool = False
    options: list[StrictBool | StrictInt | StrictFloat | StrictStr | Spelled] | None = Field(
        None, max_length=10_000
    )

    @classmethod
    def of(cls, name: Any, span: Any) -> Self:
        if not isinstance(name, str):
            raise InputError(f"the name of a range should be text, not {shown(name)}")
        match span:
            case Choice():
                options = list(map(_stored, span.options))
                return cls.parse({"name": name, "type": "choice", "options": options})
            case Float() | Int():
                kind = float if isinstance(span, Float) else int
                ends = {"low": kind(span.low), "high": kind(span.high), "log": span.log}
                return cls.parse({"name": name, "type": kind.__name__} | ends)
        raise InputError(
            f"{name!r} should be a neuroevo.Float, Int or Choice, not {shown(span)}. For a fixed "
            "value, use Choice([value])"
        )

    @property
    def has_objects(self) -> bool:
        return any(isinstance(each, Spelled) and each.label for each in self.options or ())

    def range(self, given: Mapping[str, Range]) -> Range:
        """`given` has the ranges that Python gave. Without them, an object is its label."""
        if self.type != "choice":
            ends: Any = self.low, self.high
            return (Float if self.type == "float" else Int)(ends[0], ends[1], self.log)
        options: Sequence[Any] = self.options or ()
        plain = (each.value() if isinstance(each, Spelled) else each for each in options)
        return given.get(self.name) or Choice(plain)

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_choice, has_ends = self.type == "choice", (self.low, self.high) != (None, None)
        if (self.options is not None) != is_choice or has_ends == is_choice:
            raise InputError(f"{self.name!r} needs low and high, or type = 'choice' and options")
        self.range({})
        return self


def _stored(option: Any) -> Any:
    is_number = type(option) in (int, float) and abs(option) < 2**63
    if is_number or type(option) in (bool, str):
        return option
    with suppress(*_NO_LITERAL):
        if type(again := ast.literal_eval(repr(option))) is type(option) and again == option:
            return {"literal": repr(option)}
    text = repr(option)
    return {
        "label": getattr(option, "__name__", type(option).__name__ if " at 0x" in text else text)
    }
