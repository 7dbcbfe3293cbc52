"""What the compiled kernels share. After an edit here, delete `__pycache__`: numba watches a kernel's own file only."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

# Fused multiply-add is the only liberty, so a loop gives the same bits whether or not it runs in vector form.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
kernel: Any = njit(cache=True, **_OPTIONS)
_INLINED: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
helper: Any = njit(**_INLINED)
reduction: Any = njit(**{**_INLINED, "fastmath": {"contract", "reassoc"}})
"""For a helper that only sums, and may do so in vector form."""
spliced: Any = njit(inline="always", **_OPTIONS)
"""For a helper that calls helpers. Numba optimises a callee again in every caller, so depth costs compile time."""

f32, u32, u64 = np.float32, np.uint32, np.uint64


def _intrinsic(signature: Any, emit: Any) -> Any:
    return intrinsic(lambda typing, value: (signature, lambda context, builder, _, args: emit(context, builder, *args)))


float_bits = _intrinsic(types.int32(types.float32), lambda c, b, v: b.bitcast(v, c.get_value_type(types.int32)))
bits_float = _intrinsic(types.float32(types.int32), lambda c, b, v: b.bitcast(v, c.get_value_type(types.float32)))
lowest_bit = _intrinsic(types.uint64(types.uint64), lambda c, b, v: b.cttz(v, c.get_constant(types.boolean, False)))


def _emit_prefetch(context: Any, builder: Any, address: Any) -> Any:
    pointer, whole = cgutils.voidptr_t, cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(address, pointer), whole(0), whole(3), whole(1)])
    return context.get_dummy_value()


_prefetch = _intrinsic(types.void(types.uint64), _emit_prefetch)


@helper
def fetch(a: Any, i: int) -> None:
    """Ask for a[i] ahead of its use. Rows in random order otherwise wait on memory once `a` outgrows the cache."""
    start = u64(a.ctypes.data) + u64(i * a.strides[0])
    for offset in range(0, a.strides[0], 64):
        _prefetch(start + u64(offset))


@helper
def decay(v: Any) -> Any:
    """exp(-v) for v >= 0 in single precision, floored at exp(-40). Unlike the C library's, it vectorises."""
    v = v if v < f32(40) else f32(40)
    halvings = np.int32(v * f32(1.442695041) + f32(0.5))
    r = f32(halvings) * f32(0.693359375) - v - f32(halvings) * f32(2.12194440e-4)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    return (f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))) * bits_float(np.int32((127 - halvings) << 23))


@reduction
def dot(a: Any, i: int, b: Any, j: int) -> Any:
    """a[i] @ b[j], in single precision."""
    total = f32(0)
    for t in range(a.shape[1]):
        total += a[i, t] * b[j, t]
    return total


@helper
def add_multiple(a: Any, i: int, factor: Any, b: Any, j: int) -> None:
    """a[i] += factor * b[j]."""
    for t in range(a.shape[1]):
        a[i, t] += factor * b[j, t]


@helper
def random_below(state: Any, limit: int) -> tuple[Any, Any]:
    """SplitMix64's next state, and a whole number in [0, limit) for a limit below 2**32."""
    state += u64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return state, np.int64(((z >> u64(32)) * u64(limit)) >> u64(32))
