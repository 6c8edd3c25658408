"""Importing the code that an experiment names, which a checkpoint may do only when trusted."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from neuroevo_envs.errors import InputError, describe

Trust: TypeAlias = bool | Collection[str]
"""Whether any code may be imported, or the names that may."""

_trust: ContextVar[Trust] = ContextVar("trust", default=True)


class UntrustedError(Exception):
    """Its argument is the name that was not imported. It passes through validation untouched."""


@contextmanager
def trusting(trust: Trust) -> Iterator[None]:
    token = _trust.set(trust)
    try:
        yield
    finally:
        _trust.reset(token)


def import_named(name: str) -> Any:
    """The object at `module:attribute`, or the module at `module:`."""
    trust = _trust.get()
    if not (trust if isinstance(trust, bool) else name in trust):
        raise UntrustedError(name)
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # `python -m` looks there, so `neuroevo` should too
    try:
        return resolve_name(name)
    except Exception as error:
        raise InputError(
            f"cannot import {name.rstrip(':')!r} ({describe(error)}). It must be installed, or be "
            "in the current folder"
        ) from error


def name_of(code: Any) -> str:
    """`module:name` for a class or function, and its class's for anything else."""
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"
