"""Commands for the user to paste, as their system's shells read them."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

IS_WINDOWS = os.name == "nt"

_PLAIN_ON_WINDOWS = re.compile(r"[\w+:./\\-]+")


def join(*words: object) -> str:
    """A `Path` stays a path, even if its name is that of a flag."""
    return " ".join(_quoted(_spelled(word)) for word in words)


def python() -> Path:
    return _as_typed(Path(sys.executable))


def program(name: str) -> Path:
    """One that a package of this environment installed."""
    found = shutil.which(name, path=sysconfig.get_path("scripts"))
    return _as_typed(Path(found)) if found else Path(name)


def _as_typed(program: Path) -> Path:
    """The environment need not be active: `make` uses it as it is."""
    on_path = shutil.which(program.name)
    if on_path and Path(on_path).parent == program.parent:
        return Path(program.name)
    return program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program


def _spelled(word: object) -> str:
    is_misread = isinstance(word, Path) and str(word).startswith(("-", "=", "@"))
    return f".{os.sep}{word}" if is_misread else str(word)


def _quoted(word: str) -> str:
    """Only double quotes mean the same to cmd and to PowerShell. No file's name there has any."""
    if not IS_WINDOWS:
        return shlex.quote(word)
    return word if _PLAIN_ON_WINDOWS.fullmatch(word) else f'"{word}"'
