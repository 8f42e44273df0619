"""Short vectors as values inside kernels, with numpy's operators. LLVM fits them to whatever CPU there is.

A scalar beside a vector is cast to the vector's item type and repeated. Nothing is fused or reordered, so
results are the same on every CPU. `memory` is a C-contiguous array, indexed as if flat, or a pointer.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from .intrinsics import INT32, INT64, call_llvm, intrinsic, lanes, splat

WIDTH = 16
"""The lanes in a vector that `load` makes. Buffers need this much room past their last item."""


class Lanes(types.Type):
    def __init__(self, item: Any, width: int = WIDTH) -> None:
        self.item, self.width = item, width
        super().__init__(f"Lanes({item}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.item).get_value_type(), kind.width))


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return splat(builder, context.cast(builder, value, kind, vector.item), vector.width)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Lanes) -> Any:
    memory = arguments[0]
    if isinstance(signature.args[0], types.Array):
        memory = context.make_array(signature.args[0])(context, builder, memory).data
    return builder.bitcast(builder.gep(memory, [arguments[1]]), context.get_value_type(vector).as_pointer())


def _suffix(vector: Lanes) -> str:
    return f"v{vector.width}{'f' if isinstance(vector.item, types.Float) else 'i'}{vector.item.bitwidth}"


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, lanes(order))


def _compare(builder: Any, sign: str, first: Any, second: Any) -> Any:
    is_whole = isinstance(first.type.element, ir.IntType)
    return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(sign, first, second)


def _instruction(whole: str, real: str = "") -> Callable[..., Any]:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        return getattr(builder, whole if isinstance(first.type.element, ir.IntType) else real)(first, second)

    return emit


def _choose(sign: str) -> Callable[..., Any]:
    return lambda builder, first, second: builder.select(
        _compare(builder, sign, first, second), first, second
    )


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Teach numba a function of two vectors, or of a vector and a scalar."""

    @type_callable(function)
    def _(context: Any) -> Any:
        def result(first: Any, second: Any) -> Any:
            vector = _vector_among(first, second)
            return Lanes(types.boolean, vector.width) if vector and gives_mask else vector

        return result

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _vector_among(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, kind, vector) for value, kind in pairs))

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(generate)


_add = _instruction("add", "fadd")
for _names, _emit in {
    ("add", "iadd"): _add,
    ("sub", "isub"): _instruction("sub", "fsub"),
    ("mul",): _instruction("mul", "fmul"),
    ("truediv",): _instruction("sdiv", "fdiv"),
    ("rshift",): _instruction("ashr"),
    ("and_", "iand"): _instruction("and_"),
    ("or_", "ior"): _instruction("or_"),
    ("xor", "ixor"): _instruction("xor"),
}.items():
    for _name in _names:
        _define(getattr(operator, _name), _emit)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), lambda builder, *pair, sign=_sign: _compare(builder, sign, *pair), True)


def _pairwise(emit: Callable[..., Any]) -> Any:
    def typer(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], _as_vector(context, builder, arguments[1], second, first))

        return first(first, second), generate

    return intrinsic(typer)


def _reduction(emit: Callable[..., Any]) -> Any:
    def typer(typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            while half := value.type.count // 2:
                halves = (_shuffle(builder, value, value, range(start, start + half)) for start in (0, half))
                value = emit(builder, *halves)
            return builder.extract_element(value, INT32(0))

        return vector.item(vector), generate

    return intrinsic(typer)


minimum, maximum = _pairwise(_choose("<")), _pairwise(_choose(">"))
smallest, largest, total = _reduction(_choose("<")), _reduction(_choose(">")), _reduction(_add)


@intrinsic
def load(typing: Any, memory: Any, index: Any) -> Any:
    vector = Lanes(memory.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return vector(memory, types.int64), generate


@intrinsic
def store(typing: Any, memory: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), align=1)

    return (types.void(memory, types.int64, vector), generate) if memory.dtype == vector.item else None


@intrinsic
def store_chosen(typing: Any, memory: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Store the lanes that `mask` picks side by side, and touch nothing past them. Fast only with AVX-512."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value, chosen = arguments[2:]
        # Packing in a register and storing under a mask is many times faster on AMD than the fused form.
        name = f"llvm.experimental.vector.compress.{_suffix(vector)}"
        packed = call_llvm(builder, name, value.type, value, chosen, ir.Constant(value.type, None))
        number = builder.zext(builder.ctpop(builder.bitcast(chosen, ir.IntType(WIDTH))), INT32)
        front = builder.icmp_signed("<", lanes(range(WIDTH)), splat(builder, number, WIDTH))
        address = _address(context, builder, signature, arguments, vector)
        name = f"llvm.masked.store.{_suffix(vector)}.p0"
        call_llvm(builder, name, ir.VoidType(), packed, address, INT32(1), front)

    return types.void(memory, types.int64, vector, mask), generate


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    return Lanes(value)(value), lambda context, builder, _, values: splat(builder, values[0], WIDTH)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, 2 and so on, as int32."""
    return Lanes(types.int32)(), lambda *_: lanes(range(WIDTH))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As numpy's. With two scalars, the result has the first one's type."""
    vector = _vector_among(chosen, other) or Lanes(chosen, mask.width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], (chosen, other), strict=True)
        return builder.select(arguments[0], *(_as_vector(context, builder, *pair, vector) for pair in pairs))

    return vector(mask, chosen, other), generate


@intrinsic
def count(typing: Any, mask: Any) -> Any:
    """How many lanes are true."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.ctpop(builder.bitcast(arguments[0], ir.IntType(mask.width))), INT64)

    return types.int64(mask), generate


@intrinsic
def bit_lanes(typing: Any, word: Any) -> Any:
    """A mask with one lane for each bit of an integer, lowest first."""
    mask = Lanes(types.boolean, word.bitwidth)
    return mask(word), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(mask)
    )


@intrinsic
def running_total(typing: Any, vector: Any) -> Any:
    """As `np.cumsum`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, zeros = arguments[0], ir.Constant(arguments[0].type, None)
        for distance in (1, 2, 4, 8):
            moved = _shuffle(builder, zeros, value, range(WIDTH - distance, 2 * WIDTH - distance))
            value = _add(builder, value, moved)
        return value

    return vector(vector), generate


@intrinsic
def repeat_last(typing: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[0], [WIDTH - 1] * WIDTH
    )


@intrinsic
def mantissa_exponent(typing: Any, vector: Any) -> Any:
    """Positive normal float32 as (m, e), both float32, such that it is m * 2**e with m in [0.707, 1.414)."""
    result = types.UniTuple(vector, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root_half, places = lanes([0x3F3504F3] * WIDTH), lanes([23] * WIDTH)
        bits = builder.bitcast(arguments[0], places.type)
        exponent = builder.ashr(builder.sub(bits, root_half), places)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, places)), arguments[0].type)
        return context.make_tuple(builder, result, [mantissa, builder.sitofp(exponent, mantissa.type)])

    return result(vector), generate


@intrinsic
def bit_length(typing: Any, value: Any) -> Any:
    """As `int.bit_length`, for a scalar that is not negative."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.sub(
        INT64(64), builder.ctlz(values[0], ir.IntType(1)(0))
    )
