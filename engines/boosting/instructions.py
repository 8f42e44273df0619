"""The atomic and vector instructions that boosting's kernels use. Only `compress_rows` needs a particular CPU."""

import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..trees.intrinsics import INT8, INT16, INT32, INT64, call_llvm, intrinsic, lanes, splat, vector_at

BYTE_STRIDE = 264
"""Cells from one feature to the next in a histogram of byte codes. The spare 8 spread them over the cache."""
FEATURES_AT_ONCE = 28
"""More than this and a histogram no longer fits the first-level cache."""

_FLOAT = ir.FloatType()


@intrinsic
def atomic_add(typing: Any, pointer: Any, amount: Any) -> Any:
    """Add to an int64, and return what it held."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", *arguments, "seq_cst")

    return types.int64(pointer, types.int64), generate


@intrinsic
def atomic_load(typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(arguments[0], "acquire", 8)

    return types.int64(pointer), generate


@intrinsic
def atomic_store(typing: Any, pointer: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[1], arguments[0], "release", 8)

    return types.void(pointer, types.int64), generate


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the CPU that this loop is only waiting."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if platform.machine() in ("x86_64", "AMD64"):
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), generate


@intrinsic
def give_way(typing: Any) -> Any:
    """Let another thread have this core, if one wants it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call_llvm(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", INT32)

    return types.void(), generate


@intrinsic
def pack_pair(typing: Any, pair: Any, first_scale: Any, second_scale: Any) -> Any:
    """Scale and round two float32, and return the first in an int64's low half and the second in its high."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = ir.VectorType(_FLOAT, 2)
        scales = builder.insert_element(splat(builder, arguments[1], 2), arguments[2], INT32(1))
        scaled = builder.fmul(builder.load(vector_at(builder, arguments[0], _FLOAT, 2), align=4), scales)
        half = call_llvm(builder, "llvm.copysign.v2f32", floats, ir.Constant(floats, [0.5, 0.5]), scaled)
        return builder.bitcast(builder.fptosi(builder.fadd(scaled, half), ir.VectorType(INT32, 2)), INT64)

    return types.int64(pair, types.float32, types.float32), generate


@intrinsic
def add_to_bins(typing: Any, cells: Any, codes: Any, count: Any, amount: Any) -> Any:
    """`cells[feature * BYTE_STRIDE + codes[feature]] += amount` for the first `count` features.

    The count is at most FEATURES_AT_ONCE. One jump into straight-line code beats any loop this short.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cells, codes, count, amount = arguments
        entries = [builder.append_basic_block() for _ in range(FEATURES_AT_ONCE + 1)]
        jump = builder.switch(count, entries[0])
        for feature in reversed(range(FEATURES_AT_ONCE)):
            jump.add_case(INT64(feature + 1), entries[feature + 1])
            builder.position_at_end(entries[feature + 1])
            code = builder.zext(builder.load(builder.gep(codes, [INT64(feature)])), INT64)
            cell = builder.gep(builder.gep(cells, [code]), [INT64(feature * BYTE_STRIDE)])
            builder.store(builder.add(builder.load(cell), amount), cell)
            builder.branch(entries[feature])
        builder.position_at_end(entries[0])

    return types.void(cells, codes, types.int64, types.int64), generate


@intrinsic
def add_two(typing: Any, pointer: Any, first: Any, second: Any) -> Any:
    """Add to two neighbouring int64 with one load and one store."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = vector_at(builder, arguments[0], INT64, 2)
        amounts = builder.insert_element(splat(builder, arguments[1], 2), arguments[2], INT32(1))
        builder.store(builder.add(builder.load(place, align=8), amounts), place, align=8)

    return types.void(pointer, types.int64, types.int64), generate


@intrinsic
def running_sums(typing: Any, pointer: Any, eights: Any) -> Any:
    """`np.cumsum` in place over `8 * eights` int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        zeros = ir.Constant(ir.VectorType(INT64, 8), None)
        carried = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, arguments[1]) as loop:
            place = builder.gep(vector_at(builder, arguments[0], INT64, 8), [loop.index])
            sums = builder.load(place, align=8)
            for step in (1, 2, 4):
                sums = builder.add(
                    sums, builder.shuffle_vector(zeros, sums, lanes(range(8 - step, 16 - step)))
                )
            before = builder.load(carried)
            builder.store(builder.add(sums, before), place, align=8)
            builder.store(builder.add(before, builder.shuffle_vector(sums, sums, lanes([7] * 8))), carried)

    return types.void(pointer, types.int64), generate


@intrinsic
def compress_rows(typing: Any, rows: Any, column: Any, members: Any, front: Any, back: Any) -> Any:
    """Deal 16 uint32 rows by whether their byte in `column` is in a set of 256 bits. Needs AVX-512.

    Members are written from `front` on, the others backwards from before `back`, and 16 places are overwritten at
    each end. Returns the number of members.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, column, members, front, back = arguments
        words = ir.VectorType(INT32, 16)
        codes = ir.Constant(ir.VectorType(INT8, 16), None)
        for lane in range(16):
            row = builder.zext(builder.load(builder.gep(rows, [INT64(lane)])), INT64)
            codes = builder.insert_element(codes, builder.load(builder.gep(column, [row])), INT32(lane))
        codes = builder.zext(codes, words)
        bits = builder.load(vector_at(builder, members, INT32, 8), align=4)
        bits = builder.shuffle_vector(bits, bits, lanes(range(16)))
        bits = call_llvm(
            builder, "llvm.x86.avx512.permvar.si.512", words, bits, builder.lshr(codes, lanes([5] * 16))
        )
        inside = builder.trunc(
            builder.lshr(bits, builder.and_(codes, lanes([31] * 16))), ir.VectorType(ir.IntType(1), 16)
        )
        sixteen = builder.load(vector_at(builder, rows, INT32, 16), align=4)
        left, right = (
            call_llvm(builder, "llvm.experimental.vector.compress.v16i32", words, sixteen, mask, sixteen)
            for mask in (inside, builder.not_(inside))
        )
        builder.store(left, vector_at(builder, front, INT32, 16), align=4)
        right = builder.shuffle_vector(right, right, lanes(reversed(range(16))))
        builder.store(right, vector_at(builder, builder.gep(back, [INT64(-16)]), INT32, 16), align=4)
        return builder.zext(builder.ctpop(builder.bitcast(inside, INT16)), INT64)

    return types.int64(rows, column, members, front, back), generate
