"""Importing the code that an experiment names, which a run's files may do only when trusted."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from neuroevo.usercode.names import MARK, marked, names_in, unmarked
from neuroevo_envs.core.errors import InputError, describe

Trust: TypeAlias = bool | Collection[str]
"""Whether any code may be imported, or the names that may."""

_reading: ContextVar[tuple[Trust, Collection[str]] | None] = ContextVar("reading", default=None)


class _UntrustedError(Exception):
    """Its argument is the name that was not imported. It passes through validation untouched."""


@contextmanager
def trusting(file: Path, trust: Trust, changes: Mapping[str, Any]) -> Iterator[None]:
    """While a run's file is read. Code that the user's own `changes` name needs no trust."""
    token = _reading.set((trust, names_in(changes)))
    try:
        yield
    except _UntrustedError as error:
        raise InputError(
            f"{file} names code to import, {str(error).rstrip(':')!r}. "
            "If you trust the file, add --trust, or trust=True in Python"
        ) from None
    finally:
        _reading.reset(token)


def import_named(name: str) -> Any:
    """The object at `module:attribute`, or the module at `module:`."""
    trust, given = _reading.get() or (True, marked)
    if MARK.search(name):
        if name not in given or name not in marked:
            raise InputError(_give_again(name))
        return marked[name]
    if not (name in given or (trust if isinstance(trust, bool) else name in trust)):
        raise _UntrustedError(name)
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # `python -m` looks there, so `neuroevo` should too
    try:
        return resolve_name(name)
    except (Exception, SystemExit) as error:
        if name.startswith("__main__:"):
            raise InputError(_give_again(name)) from None
        raise InputError(
            f"cannot import {name.rstrip(':')!r} ({describe(error)}). It must be installed, or be "
            "in the current folder"
        ) from error


def _give_again(name: str) -> str:
    return (
        f"{unmarked(name)} was given in Python, and cannot be imported by name. Give it again "
        "to load or resume: an env as env=, and anything else in set="
    )
