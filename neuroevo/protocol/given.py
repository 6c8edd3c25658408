"""Code that Python gives again, in the place of a stored name that only its own program knew."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from neuroevo.protocol import tables
from neuroevo.usercode.names import is_local, name_for

Given: TypeAlias = Mapping[str, Any]
"""By dotted key, settings whose values hold the names of code that is in hand."""


def among(changes: Mapping[str, Any]) -> Given:
    """The changes that hold code, with names in its place."""
    flat = tables.flattened(changes)
    code = {key: _named(value) for key, value in flat.items() if any(map(callable, _leaves(value)))}
    return {"env.entry_point" if key == "env.id" else key: value for key, value in code.items()}


def local_in(table: Mapping[str, Any]) -> Given:
    """The settings that name code which only this program knows."""
    return {key: value for key, value in tables.flattened(table).items() if _holds_local(value)}


def names_in(given: Given) -> set[str]:
    return {leaf for leaf in _leaves(given) if isinstance(leaf, str)}


def names_asked_for(changes: Mapping[str, Any]) -> set[str]:
    """The code that the user's own changes may name. An env id's `module:` is among it."""
    names = names_in(_named(changes))
    return names | {f"{name.rpartition(':')[0]}:" for name in names if ":" in name}


def put_in(table: Mapping[str, Any], given: Given) -> dict[str, Any]:
    """`table`, with what is given in the place of each local name."""
    return tables.merged(table, {key: given[key] for key in local_in(table).keys() & given.keys()})


def _holds_local(value: Any) -> bool:
    return any(isinstance(leaf, str) and is_local(leaf) for leaf in _leaves(value))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value


def _named(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _named(item) for key, item in value.items()}
    return list(map(_named, value)) if isinstance(value, list | tuple) else name_for(value)
