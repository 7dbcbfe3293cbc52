"""The one piece of raw LLVM: numba cannot ask for memory ahead of its use.

The SVM's solver visits rows in random order, and so waits on memory once they outgrow the processor's cache. Asking
ahead keeps a visit among 100,000 rows nearly as quick as among 10,000. Reading the rows early in plain code does not.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...numerics.compiled import helper, u64

CACHE_LINE = 64


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, whole = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep_close, is_data = whole(0), whole(3), whole(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), to_read, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(types.uint64), emit


@helper
def prefetch_row(array: Any, row: int) -> None:
    """Asks for every cache line that the row touches. Even a short row can straddle two."""
    start = u64(array.ctypes.data) + u64(row * array.strides[0])
    for offset in range(0, array.strides[0], CACHE_LINE):
        _prefetch(start + u64(offset))  # type: ignore[call-arg]
    _prefetch(start + u64(array.strides[0] - 1))  # type: ignore[call-arg]
