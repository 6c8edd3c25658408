"""Waits that Ctrl-C can end. On Windows it gets through only between one wait and the next."""

import subprocess
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

_SECONDS = 0.1


def result_of(future: Future[Result]) -> Result:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_SECONDS)
    return future.result()


def end_of(process: subprocess.Popen[Any]) -> None:
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS)
