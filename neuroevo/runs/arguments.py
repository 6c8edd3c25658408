"""The types of the public functions' arguments, so that a wrong one is named at once."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from neuroevo.protocol.experiment import Experiment
from neuroevo_envs.core.errors import InputError, shown

_PATH = (str, PathLike)
_EXPECTED: dict[str, tuple[Any, str]] = {
    "experiment source": ((*_PATH, Mapping, Experiment), "a name, a path or a dict"),
    "checkpoint run start out": (_PATH, "a name or a path. A Run has its path in run.path"),
    "env": ((str, Callable), "an id, or a function that makes the env"),
    "set changes": (Mapping, "a dict, such as {'env.rows': 12}"),
    "generations evaluations seed threads member": (Integral, "a whole number"),
    "target max_seconds": (Real, "a number"),
    "engine device": (str, "a name"),
    "noisy batched trust progress resume_if_exists": ((bool, np.bool_), "True or False"),
    "callback": (Callable, "a function"),
    "descriptors": (Callable, "a function. For formulas, set fitness.descriptors"),
    "kind": (type, "a class"),
}
_BY_NAME = {name: expected for names, expected in _EXPECTED.items() for name in names.split()}
_NEEDED = ("source", "checkpoint", "run", "kind")


def check_types(**arguments: Any) -> None:
    """None stands for an argument that was left out."""
    for name, value in arguments.items():
        if name not in _BY_NAME or (value is None and name not in _NEEDED):
            continue
        kinds, words = _BY_NAME[name]
        is_number = kinds in (Integral, Real)
        if not isinstance(value, kinds) or (is_number and isinstance(value, bool)):
            what, _, advice = words.partition(". ")
            raise InputError(f"{name} should be {what}, not {shown(value)}. {advice}".rstrip(". "))
        if isinstance(value, Mapping):
            _check_keys(name, value)


def _check_keys(name: str, table: Mapping[Any, Any]) -> None:
    for key, value in table.items():
        if not isinstance(key, str):
            raise InputError(f"the keys of {name} should be text, not {shown(key)}")
        if isinstance(value, Mapping):
            _check_keys(name, value)
