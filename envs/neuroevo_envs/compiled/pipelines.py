"""How numba compiles a kernel, and the functions that only kernels call.

numba would optimise each function twice, with all that it calls, and give it machine code of its
own. Here a kernel inlines their plain LLVM code, and the whole is optimised once.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from neuroevo_envs.core.garbage import collection_paused

_ENVIRONMENT = "_ZN08NumbaEnv"


def loop_hints(module: Any, *hints: list[Any]) -> Any:
    """The `llvm.loop` metadata for the branch that repeats a loop."""
    node = ir.MDValue(module, list(map(module.add_metadata, hints)), str(len(module.metadata)))
    node.operands = (node, *node.operands)  # LLVM knows a loop's node by its naming itself
    return node


def _keep_loops_whole(function: Any) -> None:
    """Unrolled, a loop of unknown length has several ends for the processor to guess wrongly."""
    earlier: dict[Any, Any] = {}
    for block in function.blocks:
        earlier[block] = None
        for start in block.terminator.operands:
            if isinstance(start, ir.Block) and start in earlier:
                hint = ["llvm.loop.unroll.runtime.disable"]
                earlier[start] = earlier[start] or loop_hints(function.module, hint)
                block.terminator.metadata.setdefault("llvm.loop", earlier[start])


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            _keep_loops_whole(function)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _ForRunning(_Library):
    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _ForLinking(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Load only the variables that numba goes on to point at each function's constants."""
        whole: Any = self._final_module  # type: ignore[has-type]
        variables = [str(v) for v in whole.global_variables if v.name.startswith(_ENVIRONMENT)]
        empty = self._codegen._create_empty_module(self.name)
        self._final_module = binding.parse_assembly("\n".join([str(empty), *variables]))
        super()._finalize_final_module()
        self._final_module = whole


class KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _ForRunning(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)

    def compile_extra(self, function: Any) -> Any:
        with collection_paused():
            return super().compile_extra(function)


class InlinedCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _ForLinking(target.codegen(), "inlined"), *rest)
        self.state.flags.no_cfunc_wrapper = True
