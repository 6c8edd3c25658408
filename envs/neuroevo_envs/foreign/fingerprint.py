"""All that an env's code can see outside its own instance, to tell when someone has changed it.

That is its classes' attributes, the globals that their methods name, what its factory has captured,
and whatever those hold. A copy of the env is out of date once any of them changes.
"""

import operator
import re
import zlib
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice, starmap, zip_longest
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from neuroevo_envs.core.errors import NOT_THE_USERS

_MAX_THINGS = 4000
_MAX_ITEMS = 256
"""Of a longer list or array, only so many are looked at."""
_ENVS_OF_GYMNASIUM = ("gymnasium.envs.", "gymnasium.wrappers.")


class Fingerprint:
    def __init__(self, roots: Iterable[tuple[str, Any]]) -> None:
        self.values: dict[str, Any] = {}
        """By a name such as `Maze.size`: the number or text there, or else a description."""
        self._holders: dict[int, Any] = {}
        self._cells: list[tuple[CellType, Any]] = []
        self._arrays: list[tuple[Any, Any]] = []
        queue, seen = deque((name, root, frozenset[str]()) for name, root in roots), {}
        while queue and len(self.values) < _MAX_THINGS:
            name, thing, words = queue.popleft()
            self.values.setdefault(name, described := _described(thing))
            if isinstance(thing, np.ndarray):
                self._arrays.append((thing, described))
            elif (key := (id(thing), isinstance(thing, ModuleType) and words)) not in seen:
                seen[key] = thing
                words = _names_in(thing.__code__) if isinstance(thing, FunctionType) else words
                with suppress(
                    Exception
                ):  # extension types lack what others have, and proxies raise
                    queue.extend((*part, words) for part in self._parts(name, thing, words))
        self._views = [h.values() if isinstance(h, Mapping) else h for h in self._holders.values()]
        self._held = list(chain.from_iterable(self._views))

    def is_current(self) -> bool:
        """A quick test. If it fails, a new fingerprint may still have the same values."""
        now = chain.from_iterable(self._views)
        if not all(starmap(operator.is_, zip_longest(now, self._held, fillvalue=self))):
            return False
        if not all(_content_of(cell) is content for cell, content in self._cells):
            return False
        return all(_described(array) == described for array, described in self._arrays)

    def _parts(self, name: str, thing: Any, words: frozenset[str]) -> Iterator[tuple[str, Any]]:
        """`words` are the names in the function that led here."""
        if isinstance(thing, dict):
            yield from self._items(f"{name}[{{!r}}]", thing)
        elif isinstance(thing, list | tuple | deque):
            self._hold(thing)
            yield from ((f"{name}[{at}]", v) for at, v in enumerate(islice(thing, _MAX_ITEMS)))
        elif isinstance(thing, partial):
            yield from ((f"{name}.{k}", getattr(thing, k)) for k in ("func", "args", "keywords"))
        elif isinstance(thing, MethodType | staticmethod | classmethod):
            yield name, thing.__func__
            yield f"{name}.self", getattr(thing, "__self__", None)
        elif isinstance(thing, property):
            yield name, thing.fget
        elif isinstance(thing, ModuleType):
            if _is_env_code(thing.__name__):
                yield from self._items(f"{thing.__name__}.{{}}", vars(thing), words)
        elif isinstance(thing, FunctionType):
            if _is_env_code(home := str(thing.__globals__.get("__name__"))):
                yield from self._items(f"{home}.{{}}", thing.__globals__, words)
                yield f"{name}.__defaults__", thing.__defaults__
                for key, cell in zip(thing.__code__.co_freevars, thing.__closure__ or ()):  # noqa: B905
                    self._cells.append((cell, content := _content_of(cell)))
                    yield f"{name}.{key}", content
        elif isinstance(thing, type):
            for kind in thing.__mro__:
                if _is_env_code(kind.__module__):
                    yield from self._items(f"{kind.__name__}.{{}}", vars(kind))
        elif _is_env_code(type(thing).__module__) or type(thing).__name__.endswith("Namespace"):
            yield f"{name}.__class__", type(thing)
            yield from self._items(f"{name}.{{}}", getattr(thing, "__dict__", {}))

    def _items(
        self, form: str, holder: Mapping[Any, Any], only: Iterable[str] | None = None
    ) -> Iterator[tuple[str, Any]]:
        self._hold(holder)
        before, _, after = form.rpartition("{")
        for key in islice(holder, _MAX_ITEMS) if only is None else sorted(holder.keys() & only):
            is_pythons = str(key).startswith("__") and not isinstance(holder[key], FunctionType)
            if not is_pythons:
                yield before + f"{{{after}".format(key), holder[key]

    def _hold(self, holder: Any) -> None:
        """Keep it for the quick test."""
        if not isinstance(holder, tuple) and len(holder) <= _MAX_THINGS:
            self._holders[id(holder)] = holder


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The names that two fingerprints' values disagree on. Those in both come first."""
    shared = [name for name, value in first.items() if second.get(name, value) != value]
    return shared + sorted(first.keys() ^ second.keys())


def is_within(name: str, others: Container[str]) -> bool:
    """Whether it is one of the others, or names a part of one."""
    return any(name[: end.start()] in others for end in re.finditer(r"[.\[]|$", name))


def _content_of(cell: CellType) -> Any:
    with suppress(ValueError):  # it is empty
        return cell.cell_contents


def _described(thing: Any) -> Any:
    if thing is None or isinstance(thing, int | float | str | np.generic):
        return str(thing)
    if isinstance(thing, FunctionType):
        return thing.__code__.co_qualname, thing.__code__.co_firstlineno
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        return thing.shape, zlib.crc32(thing.flat[:: thing.size // _MAX_ITEMS + 1].tobytes())
    if isinstance(thing, list | tuple | dict | set | deque):
        return len(thing)
    return (thing if isinstance(thing, type) else type(thing)).__name__


def _names_in(code: CodeType) -> frozenset[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union(*inner)


def _is_env_code(module: str) -> bool:
    return module.startswith(_ENVS_OF_GYMNASIUM) or module.partition(".")[0] not in NOT_THE_USERS
