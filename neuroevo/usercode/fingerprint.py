"""A number that changes when a user's function does, or any variable that it reads.

It follows the user's own code, and knows installed packages only by name. It cannot see files.
"""

import sys
import sysconfig
import zlib
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_MAX_PARTS, _MAX_DEPTH = 200_000, 40
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)


def fingerprint(value: Any) -> int:
    """The same in any process, for the same code and data."""
    checksum = 0
    for _, part in zip(range(_MAX_PARTS), _parts(value, ()), strict=False):
        checksum = zlib.crc32(part, checksum)
    return checksum


def _parts(value: Any, around: tuple[int, ...]) -> Iterator[Any]:
    """Buffers that together describe `value`. `around` has the ids of all that holds it."""
    if type(value) in _PLAIN:
        yield (hex(value) if type(value) is int else ascii(value)).encode()
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif id(value) not in around and len(around) < _MAX_DEPTH:
        yield type(value).__name__.encode()
        for inner in _inside(value):
            yield from _parts(inner, (*around, id(value)))


def _inside(value: Any) -> list[Any]:
    torch = sys.modules.get("torch")  # a worker may never need it
    match value:
        case list() | tuple():
            return list(value)
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case ModuleType():
            return [value.__name__]
        case FunctionType() if _is_users(value.__module__):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_variables(value)]
        case type() if _is_users(value.__module__):
            own = sorted(vars(value).items())
            kept = [v for name, v in own if isinstance(v, FunctionType) or name[0] != "_"]
            return [*value.__bases__, *kept]
        case FunctionType() | type():
            return [value.__module__, value.__name__]
    with suppress(Exception):  # a lock or an open file has only its type
        if torch and isinstance(value, torch.Tensor):
            flat = value.detach().cpu().contiguous().view(-1).view(torch.uint8)
            return [tuple(value.shape), flat.numpy()]
        recipe = value.__reduce_ex__(4)
        return [list(each) if isinstance(each, Iterator) else each for each in recipe]
    return []


def _variables(function: FunctionType) -> Iterator[Any]:
    """The values in its closure, and those that it names in its own and other users' modules."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not assigned yet
            yield cell.cell_contents
    names = sorted(_names_in(function.__code__))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    yield from found
    for module in found:
        if isinstance(module, ModuleType) and _is_users(module.__name__):
            yield from (vars(module)[name] for name in names if name in vars(module))


def _names_in(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _is_users(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return True
    path = getattr(sys.modules[module], "__file__", None)
    is_ours = module.partition(".")[0] in ("neuroevo", "neuroevo_envs")
    return bool(path) and not (is_ours or str(path).startswith(_INSTALLED))
