"""Single instructions that numba does not offer, for use inside kernels.

`memory` is a C-contiguous array or a pointer, and an index counts its items as if it were flat.
All of this is target-independent LLVM IR, which compiles for any CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic as numba_intrinsic

intrinsic: Any = numba_intrinsic
"""numba's decorator, untyped because kernels call an intrinsic without its first argument."""

INT8, INT16, INT32, INT64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def cpu_has(feature: str) -> bool:
    """Whether numba compiles for a CPU with this LLVM feature. `NUMBA_CPU_NAME=generic` has none."""
    features = getattr(config, "CPU_FEATURES", None)
    return f"+{feature}" in (get_host_cpu_features() if features is None else features).split(",")


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def lanes(values: Any) -> Any:
    """A constant vector of int32, as shuffles take."""
    values = list(values)
    return ir.Constant(ir.VectorType(INT32, len(values)), values)


def splat(builder: Any, value: Any, width: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, width), None)
    return builder.shuffle_vector(builder.insert_element(blank, value, INT32(0)), blank, lanes([0] * width))


def vector_at(builder: Any, pointer: Any, item: Any, width: int) -> Any:
    return builder.bitcast(pointer, ir.VectorType(item, width).as_pointer())


def _item_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `arguments[0][arguments[1]]`."""
    memory, index = arguments[:2]
    if isinstance(signature.args[0], types.Array):
        memory = context.make_array(signature.args[0])(context, builder, memory).data
    return builder.gep(memory, [index])


@intrinsic
def shift(typing: Any, memory: Any, index: Any) -> Any:
    """A pointer to `memory[index]`. Indexing a pointer never wraps around, so loops over one vectorise."""
    return types.CPointer(memory.dtype)(memory, types.int64), _item_pointer


@intrinsic
def reinterpret(typing: Any, pointer: Any, item: Any) -> Any:
    """The same address as a pointer to another type, such as `np.uint16`."""
    result = types.CPointer(item.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(pointer, item), generate


@intrinsic
def prefetch(typing: Any, memory: Any, index: Any) -> Any:
    """Start loading the cache line of `memory[index]`, which may lie out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_item_pointer(context, builder, signature, arguments), INT8.as_pointer())
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))

    return types.void(memory, types.int64), generate


@intrinsic
def count_reached(typing: Any, memory: Any, index: Any, value: Any) -> Any:
    """How many of the 16 floats from `memory[index]` on are <= value. NaN on either side counts as no."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _item_pointer(context, builder, signature, arguments)
        bounds = builder.load(vector_at(builder, pointer, arguments[2].type, 16), align=4)
        reached = builder.fcmp_ordered("<=", bounds, splat(builder, arguments[2], 16))
        return builder.zext(builder.ctpop(builder.bitcast(reached, INT16)), INT64)

    return types.int64(memory, types.int64, memory.dtype), generate


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:
    """A float32's bits as an int32. Those of non-negative floats sort as the floats do."""
    return types.int32(types.float32), lambda context, builder, _, values: builder.bitcast(values[0], INT32)


@intrinsic
def bits_float(typing: Any, bits: Any) -> Any:
    """The float32 with these bits."""
    single = ir.FloatType()
    return types.float32(types.int32), lambda context, builder, _, values: builder.bitcast(values[0], single)


@intrinsic
def mix(typing: Any, key: Any, counter: Any) -> Any:
    """SplitMix64's output number `counter` for the seed `key`, as an int64. Nest it for more keys."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        steps = builder.add(arguments[1], INT64(1))
        state = builder.add(arguments[0], builder.mul(steps, INT64(0x9E3779B97F4A7C15)))
        for bits, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = builder.mul(builder.xor(state, builder.lshr(state, INT64(bits))), INT64(factor))
        return state

    return types.int64(types.int64, types.int64), generate
