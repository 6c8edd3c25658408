"""Lets rules on a GPU read arrays of any size.

numba-cuda puts each array that a kernel captures in constant memory, of which there are 64 KiB in
all, and has no option for another place. Importing this module sends large ones to global memory.
"""

from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.cudadrv.nvvm import ADDRSPACE_GLOBAL
from numba.cuda.target import CUDATargetContext
from numpy.typing import NDArray

_MAX_CONSTANT_BYTES = 1024
_ALIGNMENT = 16
_in_constant_memory = CUDATargetContext.make_constant_array


def _placed_by_size(context: Any, builder: Any, kind: Any, array: NDArray[Any]) -> Any:
    if array.nbytes <= _MAX_CONSTANT_BYTES:
        return _in_constant_memory(context, builder, kind, array)
    array = array.copy(order="F" if kind.layout == "F" else "C")
    contents = cgutils.make_bytearray(array.tobytes(order="A"))
    table = cgutils.add_global_variable(builder.module, contents.type, "table", ADDRSPACE_GLOBAL)
    table.linkage, table.global_constant = "internal", True
    table.initializer, table.align = contents, _ALIGNMENT

    made = context.make_array(kind)(context, builder)
    start = builder.addrspacecast(table, ir.IntType(8).as_pointer())
    context.populate_array(
        made,
        data=builder.bitcast(start, made.data.type),
        shape=[context.get_constant(types.intp, each) for each in array.shape],
        strides=[context.get_constant(types.intp, each) for each in array.strides],
        itemsize=context.get_constant(types.intp, array.itemsize),
        meminfo=None,
    )
    return made._getvalue()


CUDATargetContext.make_constant_array = _placed_by_size
