"""Writes docs/reference/settings.md from the settings classes: `python -m docs.settings_page`

A setting's meaning is its line under `Attributes:` in the docstring of its class, or of a base.
"""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import griffe
from pydantic.fields import FieldInfo

from neuroevo.algorithms import ALGORITHMS
from neuroevo.policies import POLICIES
from neuroevo.protocol.experiment import Experiment
from neuroevo.protocol.world import EVOLUTIONS
from neuroevo_envs import GAMES
from neuroevo_envs.core.settings import Settings

PAGE = Path(__file__).parent / "reference/settings.md"

_INTRODUCTION = """\
<!-- `make docs` writes this page from the docstrings of the settings classes. Edit those. -->

# Settings

Write a setting in [an experiment file](experiments.md), or change it with `--set`, as in
`--set algorithm.population=200`. These are the defaults of an experiment file. `train --env` and
`minimize` choose many of their own, and a run's `config.toml` shows the values that it had.

`[env]` names the env with `id`, and passes its other keys to it. See
[your own env](../how-to/own-env.md). In `[algorithm]` and `[policy]`, `kind` decides which other
keys there are. By default it is `ga` and `mlp`. It may also name
[your own class](../how-to/plugins.md), as in `my_module:MyPolicy`.
"""
_DESCRIBED_APART = {"algorithm", "policy", "env", "kind"}
_NO_REAL_LIMIT = 10**6


class Row(NamedTuple):
    key: str
    default: str
    meaning: str


def page() -> str:
    groups = {
        "Every run": {"": Experiment},
        "Kinds of experiment": _titled("evolution", EVOLUTIONS),
        "Algorithms": _titled("algorithm.kind", ALGORITHMS),
        "Policies": _titled("policy.kind", POLICIES),
        "Games": _titled("env.id", {k: v for k, v in GAMES.items() if k.startswith("neuroevo/")}),
    }
    parts = [_INTRODUCTION]
    first_shown: dict[Row, str] = {}
    for group, classes in groups.items():
        parts.append(f"## {group}\n")
        for title, settings in classes.items():
            if rows := list(_rows(settings)):
                parts += [f"### {title}\n"] * bool(title)
                opening = next(text for base in settings.__mro__ if (text := _parsed(base)[0]))
                parts += [f"{opening}\n", *_table(rows, title, first_shown)]
    return "\n".join(parts)


def _titled(key: str, table: dict[str, Any]) -> dict[str, type[Settings]]:
    return {
        f'`{key} = "{name}"`': resolve_name(each) if isinstance(each, str) else each
        for name, each in table.items()
    }


def _table(rows: list[Row], title: str, first_shown: dict[Row, str]) -> Iterator[str]:
    """Its own rows, and a pointer to the earlier table that has each of the others."""
    own = [row for row in rows if first_shown.setdefault(row, title) == title]
    if own:
        lines = [("Key", "Default", "Meaning"), ("---",) * 3, *_without_repeats(own)]
        yield "".join(f"| {' | '.join(line)} |\n" for line in lines)
    for earlier in dict.fromkeys(first_shown[row] for row in rows if row not in own):
        if earlier:  # every run has the untitled ones
            keys = [row.key for row in rows if first_shown[row] == earlier]
            is_all = len(keys) == list(first_shown.values()).count(earlier)
            anchor = re.sub(r"[^\w -]", "", earlier).lower().replace(" ", "-")
            yield f"As with [{earlier}](#{anchor}): {'every key' if is_all else ', '.join(keys)}.\n"


def _without_repeats(rows: list[Row]) -> Iterator[Row]:
    """A meaning that an earlier row has becomes a pointer to that row."""
    first: dict[str, str] = {}
    for row in rows:
        key = first.setdefault(row.meaning, row.key)
        yield row if key == row.key else row._replace(meaning=f"See {key}.")


def _rows(settings: type[Settings], prefix: str = "") -> Iterator[Row]:
    meanings = {k: v for base in settings.__mro__[::-1] for k, v in _parsed(base)[1].items()}
    for name, field in settings.model_fields.items():
        meaning = meanings.get(name, "")
        is_the_title = name == "evolution" and settings is not Experiment
        if is_the_title or (not meaning and name in _DESCRIBED_APART):
            continue
        if not meaning and isinstance(field.default, Settings):
            yield from _rows(type(field.default), f"{prefix}{name}.")
        else:
            meaning = meaning and f"{meaning} {_allowed(field, meaning)}".strip()
            yield Row(f"`{prefix}{name}`", _default(field), meaning)


def _parsed(settings: type) -> tuple[str, dict[str, str]]:
    """Its docstring's opening text, and the meaning of each attribute there."""
    text = inspect.cleandoc(settings.__doc__ or "") if issubclass(settings, Settings) else ""
    sections = griffe.Docstring(text).parse("google", warnings=False)
    meanings = {
        attribute.name: " ".join(attribute.description.split())
        for section in sections
        if section.kind is griffe.DocstringSectionKind.attributes
        for attribute in section.value
    }
    return (sections[0].value if sections else ""), meanings


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True, validated_data={})
    if isinstance(value, Settings):
        value = value.model_dump(include={"kind"})
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or value == "" else f"`{json.dumps(value)}`"


def _allowed(field: FieldInfo, meaning: str) -> str:
    """The names that it takes, unless its meaning has them, or any range that users may meet."""
    kind, limits = field.annotation, list(field.metadata)
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        kind, limits = get_args(kind)[0], FieldInfo.from_annotation(kind).metadata
    if get_origin(kind) is Literal:
        names = [f"`{name}`" for name in get_args(kind)]
        return "" if all(name in meaning for name in names) else f"One of {', '.join(names)}."
    ends = {
        name: getattr(each, name) for each in limits for name in ("ge", "le") if hasattr(each, name)
    }
    is_telling = len(ends) == 2 and 1 < ends["le"] < _NO_REAL_LIMIT
    return f"From {ends['ge']:,} to {ends['le']:,}." if is_telling else ""


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
