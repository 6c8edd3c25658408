"""Reading users' TOML, and writing files so that a kill never leaves half of one."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neuroevo_envs.errors import InputError

MAX_TOML_BYTES = 2**20
PARTIAL_PREFIX = ".partial-"


def read_toml(path: Path) -> dict[str, Any]:
    if (size := path.stat().st_size) > MAX_TOML_BYTES:
        raise InputError(f"{path} has {size:,} bytes, past the limit of {MAX_TOML_BYTES:,}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, with the same suffix, that takes the place of `path` once it is on disk."""
    partial = path.with_name(PARTIAL_PREFIX + path.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
