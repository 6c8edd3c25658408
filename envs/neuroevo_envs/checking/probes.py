"""Copies of the rules that numba compiles with probes in them.

The probes note the line in hand, refuse an index that is out of range, and see a fraction being
cut. Since the copies are compiled too, they compute exactly what the rules do, and nearly as fast.
"""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing
from numba.extending import overload, register_jitable

from neuroevo_envs.checking.faults import Place
from neuroevo_envs.compiled.kernels import compiled, primitive
from neuroevo_envs.compiled.pipelines import InlinedCompiler
from neuroevo_envs.core.record import as_records

NOWHERE = -1
_FIELDS = {
    "site": np.int64,  # the line in hand, as an index into `Probed.sites`
    "lines": np.int64,  # how many have run
    "deadline": np.int64,  # the count at which one call is taken to be stuck
    "index": np.int64,  # the one that was out of range,
    "size": np.int64,  # and the length of its axis
    "cut_at": np.int64,  # the site that first cut a fraction,
    "cut": np.float64,  # and what it was storing
    "watched": np.int64,  # the address of a float32, or 0
    "watched_bits": np.int64,
    "writer": np.int64,  # the site that last changed it
}
_MEMORY = np.zeros(1, np.dtype(list(_FIELDS.items()), align=True))
NOTES = as_records(_MEMORY)[0]
"""What the probes have seen. Compiled code reaches it by its address, so none may be cached."""


class OutOfRangeError(IndexError):
    pass


class StuckError(Exception):
    pass


@primitive
def _record_at(_: Any, address: Any) -> Any:
    kind = numba.from_dtype(_MEMORY.dtype)
    return kind(types.intp), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(kind)
    )


@primitive
def _bits_at(_: Any, address: Any) -> Any:
    return types.int32(types.intp), lambda _, builder, __, values: builder.load(
        builder.inttoptr(values[0], cgutils.int32_t.as_pointer())
    )


_ADDRESS = _MEMORY.ctypes.data


def notes() -> Any:
    return NOTES


@overload(notes, strict=False)  # type: ignore[untyped-decorator]
def _notes() -> Any:
    return lambda: _record_at(_ADDRESS)


def reach(site: int) -> None:
    """Note that a line is about to run. In plain Python there are no probes."""


@overload(reach, strict=False)  # type: ignore[untyped-decorator]
def _reach(site: Any) -> Any:
    def note(site: Any) -> None:
        seen = notes()
        if seen.watched and _bits_at(seen.watched) != seen.watched_bits:
            seen.watched_bits, seen.writer = _bits_at(seen.watched), seen.site
        seen.site = site
        seen.lines += 1
        if seen.lines > seen.deadline:
            raise StuckError

    return note


@compiled
def _check_axis(index: int, size: int) -> None:
    if not -size <= index < size:
        notes().index, notes().size = index, size
        raise OutOfRangeError


def _check_index(target: Any, index: Any) -> None: ...


@overload(_check_index, strict=False)  # type: ignore[untyped-decorator]
def _(target: Any, index: Any) -> Any:
    """Other ways of indexing are left to numba's own bounds checks."""

    def of_one(target: Any, index: Any) -> None:
        _check_axis(int(np.int64(index)), len(target))

    def of_each(target: Any, index: Any) -> None:
        for axis in range(len(index)):
            _check_axis(int(np.int64(index[axis])), target.shape[axis])

    is_array = isinstance(target, types.Array) and target.ndim > 0
    if isinstance(index, types.Integer) and (is_array or isinstance(target, types.UniTuple)):
        return of_one
    is_whole = isinstance(index, types.UniTuple) and isinstance(index.dtype, types.Integer)
    return of_each if is_array and is_whole and len(index) <= target.ndim else _pass


def _check_kept(kept: Any, given: Any) -> None: ...


@overload(_check_kept, strict=False)  # type: ignore[untyped-decorator]
def _(kept: Any, given: Any) -> Any:
    def compare(kept: Any, given: Any) -> None:
        if given != np.floor(given) and notes().cut_at == NOWHERE:
            notes().cut_at, notes().cut = notes().site, given

    is_whole = isinstance(getattr(kept, "dtype", kept), types.Integer)
    return compare if is_whole and isinstance(given, types.Float) else lambda kept, given: None


def _pass(target: Any, index: Any) -> None:
    pass


class Probed:
    """A copy of each of `functions`, in which a call of another goes to its copy."""

    def __init__(self, functions: list[FunctionType]) -> None:
        self.sites: list[Place] = []
        compiler = type("Compiler", (_Compiler,), {"probed": self})
        self._copies: dict[Any, Any] = {}
        for each in functions:
            copy = FunctionType(
                each.__code__, each.__globals__, None, each.__defaults__, each.__closure__
            )
            register_jitable(pipeline_class=compiler, boundscheck=True)(copy)
            self._copies[each] = copy

    def __call__(self, value: Any) -> Any:
        """The copy of a function. Anything else stands for itself."""
        function = value.py_func if isinstance(value, Dispatcher) else value
        return self._copies.get(function, value) if isinstance(function, FunctionType) else value

    def place(self, site: int) -> Place | None:
        return None if site == NOWHERE else self.sites[site]


class _Compiler(InlinedCompiler):
    probed: Probed

    def define_pipelines(self) -> list[Any]:
        self.state.probed = self.probed
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_Probing, IRProcessing)
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=False, analysis_only=False)
class _Probing(FunctionPass):  # type: ignore[misc]
    _name = "neuroevo_probes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_id.code
        modules: dict[str, ModuleType] = {}
        for _, block in sorted(state.func_ir.blocks.items()):
            statements, block.body, line = block.body, [], None
            for statement in statements:
                modules |= _redirect(statement, state.probed, modules)
                write = _Writer(block.scope, statement.loc)
                if statement.loc.line != line and not _is_bookkeeping(statement):
                    line = statement.loc.line
                    state.probed.sites.append(Place(code, line))
                    write.call(reach, write.value(ir.Const(len(state.probed.sites) - 1, write.loc)))
                write.checked(statement)
                line = None if _is_call(statement) else line  # the callee has moved the mark
                block.body += write.statements
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class _Writer:
    """Statements of numba's untyped IR, all for one place in the source."""

    def __init__(self, scope: Any, loc: Any) -> None:
        self._scope, self.loc = scope, loc
        self.statements: list[Any] = []

    def value(self, expression: Any) -> Any:
        variable = self._scope.redefine("$probe", self.loc)
        self.statements.append(ir.Assign(expression, variable, self.loc))
        return variable

    def call(self, function: Callable[..., Any], *arguments: Any) -> None:
        named = self.value(ir.Global(function.__name__, function, self.loc))
        self.value(ir.Expr.call(named, arguments, (), self.loc))

    def checked(self, statement: Any) -> None:
        """The statement, between the checks that it needs. What it stores is read back."""
        value = getattr(statement, "value", None)
        if isinstance(statement, ir.SetItem):
            self.call(_check_index, statement.target, statement.index)
        elif isinstance(value, ir.Expr) and value.op == "getitem":
            self.call(_check_index, value.value, value.index)
        self.statements.append(statement)
        if isinstance(statement, ir.SetItem):
            kept = ir.Expr.getitem(statement.target, statement.index, self.loc)
            self.call(_check_kept, self.value(kept), value)
        elif isinstance(statement, ir.SetAttr):
            kept = ir.Expr.getattr(statement.target, statement.attr, self.loc)
            self.call(_check_kept, self.value(kept), value)


def _redirect(statement: Any, probed: Probed, modules: dict[str, Any]) -> dict[str, Any]:
    """Make a name of one of the functions name its copy. Returns any variable that is a module."""
    if not isinstance(statement, ir.Assign):
        return {}
    source = statement.value
    named: Any = None
    if isinstance(source, ir.Global | ir.FreeVar):
        named = source.value
    elif isinstance(source, ir.Expr) and source.op == "getattr" and source.value.name in modules:
        named = getattr(modules[source.value.name], source.attr, None)
    if probed(named) is not named:
        statement.value = ir.Global(named.__name__, probed(named), statement.loc)
    return {statement.target.name: named} if isinstance(named, ModuleType) else {}


def _is_call(statement: Any) -> bool:
    return getattr(getattr(statement, "value", None), "op", None) == "call"


def _is_bookkeeping(statement: Any) -> bool:
    return isinstance(statement, ir.Del) or isinstance(getattr(statement, "value", 0), ir.Arg)
