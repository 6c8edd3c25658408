"""The code that an experiment names, which a run's files may import only when trusted.

What Python hands over may have no name to import it by, such as a lambda. It is then lent to this
process under a made-up name, which no file can use: whoever opens the file gives it again.
"""

import hashlib
import re
import secrets
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

from neuroevo_envs.core.errors import InputError, describe

Trust: TypeAlias = bool | Collection[str]
"""Whether any code may be imported, or the names that may."""

_LOAN = re.compile(r"#[0-9a-f]{8}\b")
_lent: dict[str, Any] = {}
_reading: ContextVar[tuple[Trust, Collection[str]] | None] = ContextVar("reading", default=None)


class _UntrustedError(Exception):
    """Its argument is the name that was not imported. It passes through validation untouched."""


@contextmanager
def trusting(file: Path, trust: Trust, given: Collection[str] = ()) -> Iterator[None]:
    """While a run's file is read. `given` are the names of the code that Python has handed over."""
    token = _reading.set((trust, given))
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
    trust, given = _reading.get() or (True, _lent)
    if _LOAN.search(name):
        if name not in given:
            raise InputError(_give_again(name))
        return _lent[name]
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


def name_of(code: Any) -> str:
    """`module:name` for a class or function, and its class's for anything else."""
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def label_of(function: Any) -> str:
    """`name_of`, with a mark that tells one lambda or partial from another."""
    telling: object
    if isinstance(function, partial):
        name, telling = label_of(function.func), (function.args, function.keywords)
    elif (name := name_of(function)).endswith("<lambda>"):
        telling = (
            function.__code__.co_code,
            (function.__code__.co_names, function.__code__.co_consts),
        )
    else:
        return name
    text = re.sub(r" at 0x\w+", "", repr(telling))
    return f"{without_loans(name)}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def name_for(code: Any) -> Any:
    """A name under which `import_named` finds this very object. What is not code stays as it is."""
    if not callable(code):
        return code
    module, _, path = (name := name_of(code)).partition(":")
    if (
        reduce(lambda at, part: getattr(at, part, None), path.split("."), sys.modules.get(module))
        is code
    ):
        return name
    loan = next((loan for loan, lent in _lent.items() if lent is code), None)
    loan = loan or f"{name}#{secrets.token_hex(4)}"
    _lent[loan] = code
    return loan


def is_local(name: str) -> bool:
    """Whether a name means something only in the program that made it."""
    return name.startswith("__main__:") or bool(_LOAN.search(name))


def without_loans(text: str) -> str:
    """`text` without the part of each made-up name that differs from process to process."""
    return _LOAN.sub("", text)


def _give_again(name: str) -> str:
    return (
        f"{without_loans(name)} was given in Python, and cannot be imported by name. Give it again "
        "to load or resume: an env as env=, and anything else in set="
    )
