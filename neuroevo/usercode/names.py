"""Names for the user's code, by which an experiment's settings can hold it.

A lambda, a local function or an instance cannot be imported by name. It gets a name with a mark,
which means something only in this process. The caller passes such code again on load.
"""

import hashlib
import re
import secrets
import sys
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import Any, TypeAlias

Given: TypeAlias = Mapping[str, Any]
"""By dotted key, the settings whose code the caller has passed, with names in its place."""

MARK = re.compile(r"#[0-9a-f]{8}\b")

marked: dict[str, Any] = {}
"""The code behind each marked name."""


def name_of(code: Any) -> str:
    """`module:name` for a class or function, and its class's for anything else."""
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def name_for(value: Any) -> Any:
    """`value`, where each piece of code in it has become a name that finds that very object."""
    if not callable(value):
        if isinstance(value, Mapping):
            return {key: name_for(item) for key, item in value.items()}
        return list(map(name_for, value)) if isinstance(value, list | tuple) else value
    module, _, path = (name := name_of(value)).partition(":")
    home = sys.modules.get(module)
    if reduce(lambda at, part: getattr(at, part, None), path.split("."), home) is value:
        return name
    known = (each for each, code in marked.items() if code is value)
    marked[name := next(known, f"{name}#{secrets.token_hex(4)}")] = value
    return name


def label_of(function: Any) -> str:
    """`name_of`, with a mark that tells one lambda or partial from another in any process."""
    telling: object
    if isinstance(function, partial):
        name, telling = label_of(function.func), (function.args, function.keywords)
    elif (name := name_of(function)).endswith("<lambda>"):
        code = function.__code__
        telling = code.co_code, (code.co_names, code.co_consts)
    else:
        return name
    text = re.sub(r" at 0x\w+", "", repr(telling))
    return f"{unmarked(name)}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def unmarked(text: str) -> str:
    """`text` without the marks, to be shown or compared with another process's."""
    return MARK.sub("", text)


def code_among(changes: Mapping[str, Any]) -> Given:
    """Of changes by dotted key, those that hold code."""
    code = {key: name_for(v) for key, v in changes.items() if any(map(callable, _leaves(v)))}
    return {"env.entry_point" if key == "env.id" else key: value for key, value in code.items()}


def local_among(settings: Mapping[str, Any]) -> Given:
    """Of settings by dotted key, those that name code which only their own program knew."""
    return {
        key: value
        for key, value in settings.items()
        if any(name.startswith("__main__:") or MARK.search(name) for name in names_in(value))
    }


def names_in(value: Any) -> set[str]:
    """All the text in `value` that might name code. An env id's `module:` is among it."""
    names = {leaf for leaf in _leaves(name_for(value)) if isinstance(leaf, str)}
    return names | {f"{name.rpartition(':')[0]}:" for name in names if ":" in name}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value
