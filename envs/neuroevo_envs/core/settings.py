"""Typed, frozen settings whose errors name the key, the value and the nearest match."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from neuroevo_envs.core.errors import InputError, choose, shown

MAX_TOML_BYTES = 2**20

Probability = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A table of settings. Keys, and values that are names, match in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        """Check `table`, raising an `InputError` that describes its first fault."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise InputError(_describe(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        respelled = {}
        for given, value in table.items():
            key = choose(given, cls.model_fields, "key")
            if key in respelled:
                raise InputError(f"{key!r} is given twice")
            annotation = cls.model_fields[key].annotation
            if get_origin(annotation) is Literal:
                value = choose(value, get_args(annotation), key)
            elif isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
                # pydantic would read `true` as the number 1.
                raise InputError(f"{key} cannot be {str(value).lower()}")
            respelled[key] = value
        return respelled


def read_toml(path: Path) -> dict[str, Any]:
    if (size := path.stat().st_size) > MAX_TOML_BYTES:
        raise InputError(f"{path} has {size:,} bytes, past the limit of {MAX_TOML_BYTES:,}")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        # Quoted with escapes, which show up a no-break space or a curly quote.
        at = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = ", in " + ascii(text.split("\n")[int(at[1]) - 1][:100]) if at else ""
        raise InputError(f"{path} is not valid TOML: {error}{line}") from None


def _describe(error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "is missing"
    elif fault["type"] in ("model_type", "dict_type"):
        cause = f"should be a table, not {shown(fault['input'])}"
    elif fault["type"] == "too_long":
        most, given = fault["ctx"]["max_length"], len(fault["input"])
        cause = f"{given:,} items is past the limit of {most:,}"
    else:
        cause = f"{fault['msg'].removeprefix('Input ')}, not {shown(fault['input'])}"
    key = ".".join(map(str, fault["loc"]))
    return f"{key}: {cause}" if key else cause
