"""The settings that go to a foreign env or a wrapper, as keywords."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import tomli_w

from neuroevo_envs.core.errors import InputError

_SWITCHES = dict.fromkeys(("true", "yes", "on", "y"), True)
_SWITCHES |= dict.fromkeys(("false", "no", "off", "n"), False)


def step_limit(limit: Any) -> int | None:
    if limit is not None and (type(limit) is not int or not 1 <= limit < 2**63):
        raise InputError(
            f"max_episode_steps should be a whole number from 1 up and below 2⁶³, not {limit!r}"
        )
    return limit


def check_storable(settings: dict[str, Any], wrappers: list[Any]) -> None:
    try:
        table = {"settings": settings, "wrappers": wrappers}
        json.dumps(table), tomli_w.dumps(table)
    except TypeError:
        raise InputError(
            "settings must be numbers, text, lists or tables, so as to be saved. For anything "
            "else, give a function that makes the env"
        ) from None


def with_switches(
    make: Callable[..., Any], given: Mapping[str, Any], registered: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`given`, where text for a yes-or-no keyword is a bool. To Python, "no" would mean yes."""
    return {
        key: _read(key, value, _kind_of(make, key, registered or {}))
        for key, value in given.items()
    }


def switch(key: str, value: Any) -> bool:
    return bool(_read(key, value, bool))


def _read(key: str, value: Any, kind: type | None) -> Any:
    if isinstance(value, Mapping):
        return {name: _read(f"{key}.{name}", each, None) for name, each in value.items()}
    if not isinstance(value, str) or kind is str:
        return value
    word = value.strip().lower()
    if kind is bool and word in _SWITCHES:
        return _SWITCHES[word]
    if kind is bool:
        raise InputError(f"{key} should be true or false, not {value!r}")
    if word in ("false", "no", "off"):
        raise InputError(
            f"{key} is the text {value!r}, which Python counts as true. Write false, with no "
            "quotes. If the env wants that text, set env.keep_text = true"
        )
    return value


def _kind_of(make: Callable[..., Any], key: str, registered: Mapping[str, Any]) -> type | None:
    """`bool` or `str`, where a default or an annotation says so."""
    defaults, annotations = [registered.get(key)], ""
    for each in make.__mro__ if isinstance(make, type) else [make]:
        try:
            parameter = inspect.signature(each).parameters[key]
        except (KeyError, ValueError):
            continue
        defaults.append(parameter.default)
        annotations += f" {parameter.annotation}"
    for kind, words in ((str, r"\b(str|Literal)\b"), (bool, r"\bbool\b")):
        if kind in map(type, defaults) or re.search(words, annotations):
            return kind
    return None
