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
            f"{file} names code to import, {str(error).rstrip(':')!r}, and importing runs it. "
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
        advice = shadowing(name) or "It must be installed, or be in the current folder"
        raise InputError(
            f"cannot import {name.rstrip(':')!r} ({describe(error)}). {advice}"
        ) from error


def shadowing(name: str) -> str:
    """If a folder was imported in place of the module in `name`, a sentence on what to do."""
    module = sys.modules.get(name.partition(":")[0])
    for folder in map(Path, getattr(module, "__path__", ())):
        file, taken = f"{folder.name}.py", f"Python took the folder {folder} for that module"
        if (folder / file).exists():
            return f"{taken}. Run this from inside the folder, which holds {file}"
        if folder.with_name(file).exists():
            return f"{taken}, in place of {file}. Rename the folder"
        if not getattr(module, "__file__", None):
            return f"{taken}. Rename the folder, and install the module or put {file} here"
    return ""


def _give_again(name: str) -> str:
    return (
        f"{unmarked(name)} was given in Python, and cannot be imported by name. Give it again "
        "to load or resume: an env as env=, and anything else in set="
    )
