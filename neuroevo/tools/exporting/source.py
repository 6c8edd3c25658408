"""An agent as Python, JavaScript or C, with no dependency."""

import math
import re
import textwrap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from neuroevo.protocol.files import write_whole
from neuroevo.tools.exporting.blueprint import Blueprint
from neuroevo.tools.exporting.legend import commented
from neuroevo_envs.core.errors import InputError

LANGUAGES = {".py": "Python", ".js": "JavaScript", ".mjs": "JavaScript", ".h": "C"}
"""By suffix. Each has a template, named after it."""

SIGNATURE = "Written by neuroevo export"
"""It stands at the top of each file, and shows that export may replace it."""

_WIDTH = 96
_IN_C = {"max": "fmaxf", "min": "fminf", "abs": "fabsf"}
_IN_C |= {name: f"{name}f" for name in ("exp", "expm1", "log1p", "tanh")}


def source_code(plan: Blueprint, name: str) -> str:
    """The text for a file of this name, which ends in one of the suffixes in `LANGUAGES`."""
    templates, stem, suffix = _templates(), Path(name).stem, Path(name).suffix.lower()
    stem = stem if stem.isidentifier() else "agent"  # for the header's example
    header = templates.get_template("header.jinja").render(plan=plan, stem=stem, suffix=suffix)
    template = templates.get_template(f"{LANGUAGES[suffix].lower()}.jinja")
    return template.render(plan=plan, header=header.strip().split("\n"))


def export_source(plan: Blueprint, path: Path) -> None:
    check_replaceable(path)
    write_whole(path, source_code(plan, path.name).encode())


def check_replaceable(path: Path) -> None:
    """A user's own code or page may well be called agent.py or index.html."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if SIGNATURE.encode() not in file.read(1000):
                raise InputError(
                    f"{path} exists, and export did not write it. Delete it, or give another --out"
                )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters: dict[str, Callable[..., Any]] = {
        "number": _number,
        "numbers": _numbers,
        "commented": commented,
        "in_c": _in_c,
        "product": math.prod,
    }
    templates.filters |= filters
    templates.globals["signature"] = SIGNATURE
    return templates


def _number(value: float) -> str:
    """The fewest digits that give the same float32."""
    return str(np.float32(value))


def _numbers(values: Any, indent: int, after: str = "") -> str:
    """An array as lines of text, to follow that indent. `after` follows each float."""
    values = np.ravel(values)
    words = (_number(v) + after for v in values) if values.dtype.kind == "f" else map(str, values)
    lines = textwrap.wrap(", ".join(words), _WIDTH - indent, break_on_hyphens=False)
    return f"\n{' ' * indent}".join(lines)


def _in_c(formula: str) -> str:
    """A formula or a function's name, in floats and with the names that C gives them."""
    formula = re.sub(r"(?<![\w.])\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)", r"\g<0>f", formula)
    return re.sub(
        r"\b[a-z]\w+(?=\(|$)", lambda name: _IN_C.get(name[0], f"agent_{name[0]}"), formula
    )
