"""Compiling a function that only kernels call.

numba would also give each such function machine code of its own, and a second copy for calls from
C. A kernel inlines its LLVM code, and uses neither.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_ENVIRONMENT = "_ZN08NumbaEnv"


class _ForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """As numba's, which also sets up the passes for each function that is merely declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _finalize_final_module(self) -> None:
        """Load only the variables that numba goes on to point at each function's constants."""
        whole: Any = self._final_module  # type: ignore[has-type]
        variables = [str(v) for v in whole.global_variables if v.name.startswith(_ENVIRONMENT)]
        empty = self._codegen._create_empty_module(self.name)
        self._final_module = binding.parse_assembly("\n".join([str(empty), *variables]))
        super()._finalize_final_module()
        self._final_module = whole


class InlinedCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _ForLinking(target.codegen(), "inlined"), *rest)
        self.state.flags.no_cfunc_wrapper = True
