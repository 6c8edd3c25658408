"""Nested tables of settings, as TOML and `--set` give them. Keys match in any letter case."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from neuroevo.usercode.names import name_of, unmarked
from neuroevo_envs.core.errors import InputError

TEXT_KEYS = ("description", "start", "insert", "fitness.formula", "validation.formula")
"""The settings whose text may look like a number, a date or a list."""

_QUOTES = ("'", '"')


def get(table: Mapping[str, Any], key: str, default: Any = None) -> Any:
    return table.get(_spelling(table, key), default)


def merged(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `table` with `changes`, whose keys may be dotted.

    A table whose `kind` changes starts afresh, since the old kind's keys would mean nothing.
    """
    return _overlay(table, _nested(changes))


def flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    """Every value that is not itself a table, by its dotted key."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = flattened(value) if isinstance(value, Mapping) else {"": value}
        flat |= {f"{key}.{rest}".rstrip("."): each for rest, each in inner.items()}
    return flat


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as nested changes. A value is TOML or, failing that, a bare string."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set takes KEY=VALUE, as in env.rows=12, not {assignment!r}")
        changes[key] = parse_value(text, key)
    return _nested(changes)


def parse_value(text: str, key: str = "") -> Any:
    if key.lower() in TEXT_KEYS and not (text.startswith(_QUOTES) and text.endswith(_QUOTES)):
        return text
    spelled = text.lower() if text.lower() in ("true", "false") else text
    try:
        (value,) = tomllib.loads(f"value = {spelled}").values()
    except (ValueError, RecursionError):
        return text
    return value


def _nested(changes: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        key = _spelling(nested, key)
        if rest or isinstance(value, Mapping):
            earlier = nested.get(key)
            inner = {rest: value} if rest else value
            value = _nested({**earlier, **inner} if isinstance(earlier, dict) else inner)
        nested[key] = value
    return nested


def _overlay(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    old_kind, new_kind = get(table, "kind"), get(changes, "kind")
    starts_afresh = old_kind and new_kind and _kind_name(old_kind) != _kind_name(new_kind)
    result = {} if starts_afresh else dict(table)
    for given, value in changes.items():
        key = _spelling(result, given)
        both_tables = isinstance(result.get(key), Mapping) and isinstance(value, Mapping)
        result[key] = _overlay(result[key], value) if both_tables else value
    return result


def _kind_name(kind: Any) -> str:
    return unmarked(name_of(kind) if callable(kind) else str(kind)).lower()


def _spelling(table: Mapping[str, Any], key: str) -> str:
    return next((present for present in table if present.lower() == key.lower()), key)
