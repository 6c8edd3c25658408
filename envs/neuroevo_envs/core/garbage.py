"""Keeping Python's garbage collector out of work that makes many objects and little garbage.

With torch and numba loaded, one full collection takes as long as a small run.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def collection_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def kept_for_good() -> Iterator[None]:
    """No collection will look at what exists by the end, not even the one at exit.

    That holds for the whole process, so it is only for the start of one of our own.
    """
    with collection_paused():
        yield
        gc.freeze()


def import_for_good(name: str) -> ModuleType:
    if name not in sys.modules:
        with kept_for_good():
            import_module(name)
    return sys.modules[name]
