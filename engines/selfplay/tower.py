"""The network's convolutions as machine code, generated through LLVM for one board, width and processor.

Activations are (cells, channels). A strip of one board row stays in vector registers while its inputs stream
past, so nothing is padded or copied. With VNNI they are uint8 and the weights int8; otherwise both are float32,
in plain vectors that LLVM fits to any processor.
"""

import ctypes
import functools
import math
import platform
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from .checkpoint import Checkpoint, Design
from .encoding import padded_planes

_BYTE, _INT, _LONG, _FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
_POINTER = _BYTE.as_pointer()
_NORM_EPSILON = 1e-5


class Instructions(NamedTuple):
    quantised: bool
    lanes: int
    """32-bit lanes in a vector register."""
    registers: int


@functools.cache
def processor_features() -> Any:
    try:
        return llvm.get_host_cpu_features()
    except RuntimeError:
        # LLVM cannot list them on some platforms. The processor's name then implies them.
        return llvm.FeatureMap()


def available_instructions() -> list[Instructions]:
    """What this processor can run, fastest first."""
    needs = {
        "avx512vnni": Instructions(True, 16, 32),
        "avxvnni": Instructions(True, 8, 16),
        "avx512f": Instructions(False, 16, 32),
        "avx": Instructions(False, 8, 16),
    }
    plain = Instructions(False, 4, 32 if platform.machine().lower() in ("arm64", "aarch64") else 16)
    return [*(found for feature, found in needs.items() if processor_features().get(feature)), plain]


class _Layer(NamedTuple):
    inputs: int
    outputs: int
    size: int
    instructions: Instructions
    columns: int
    residual: bool = False
    """Add what the output buffer already holds."""
    last: bool = False
    """Write floats, even when quantised."""

    @property
    def group(self) -> int:
        """Input channels that one instruction takes: four bytes or one float."""
        return 4 if self.instructions.quantised else 1

    @property
    def vectors(self) -> int:
        return math.ceil(self.outputs / self.instructions.lanes)

    @property
    def tiling(self) -> tuple[int, int]:
        """The output vectors and board columns held at once: the most work per load that fits the registers."""
        fitting = []
        for vectors in (1, 2, 4):
            room = (self.instructions.registers - 1) // vectors - self.size
            if self.vectors % vectors == 0 and room > 0:
                fitting.append((vectors, math.ceil(self.columns / math.ceil(self.columns / room))))
        return max(fitting, key=lambda tile: tile[0] * tile[1] / (tile[0] * self.size + tile[1]))

    @property
    def weight_bytes(self) -> int:
        return 4 * self.vectors * self.instructions.lanes * self.inputs // self.group * self.size**2

    @property
    def packed_bytes(self) -> int:
        """Weights, then a scale, a bias and a residual scale for each output."""
        return self.weight_bytes + 3 * 4 * self.vectors * self.instructions.lanes

    def pack(self, kernel: np.ndarray, bias: np.ndarray, units: tuple[float, float, float]) -> bytes:
        """`units` are what 1 stands for in the input, the output and the residual."""
        lanes = self.instructions.lanes
        outputs = self.vectors * lanes
        padded = np.zeros((outputs, self.inputs, self.size, self.size), np.float32)
        padded[: len(kernel), : kernel.shape[1]] = kernel
        terms = np.zeros((3, outputs), np.float32)
        terms[0], terms[1, : len(bias)], terms[2] = units[0], bias, units[2]
        terms /= units[1]
        if self.instructions.quantised:
            steps = np.abs(padded).max((1, 2, 3)) / 127 + 1e-12
            padded = np.rint(padded / steps[:, None, None, None]).astype(np.int8)
            terms[0] *= steps
            # Conversion to an integer truncates, so this makes it round.
            terms[1] += 0.5 * (not self.last)
        shape = (-1, self.tiling[0] * lanes, self.inputs // self.group, self.group, self.size, self.size)
        return padded.reshape(shape).transpose(0, 4, 2, 5, 1, 3).tobytes() + terms.tobytes()


def _layers(design: Design, instructions: Instructions) -> tuple[_Layer, _Layer, _Layer, _Layer]:
    """The stem, the two halves of a block, and the head."""
    width, shared = design.channels, (instructions, design.columns)
    return (
        _Layer(padded_planes(len(design.planes)), width, 3, *shared),
        _Layer(width, width, 3, *shared),
        _Layer(width, width, 3, *shared, residual=True),
        _Layer(width, design.head_channels, 1, *shared, last=True),
    )


def aligned_bytes(size: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size]


def pack_weights(checkpoint: Checkpoint, instructions: Instructions) -> np.ndarray:
    """Fold each batch norm into its convolution, and lay the layers out in the order they run."""
    design, weights = checkpoint.design, checkpoint.weights
    stem, first, second, head = _layers(design, instructions)
    ranges = weights["ranges"]
    units = [1.0, *(ranges / 255 + 1e-9 if instructions.quantised else np.ones_like(ranges)), 1.0]
    parts = []
    for index, layer in enumerate([stem, *[first, second] * design.blocks, head]):
        name = design.convolutions[index]
        gain = weights[f"{name}.norm.weight"] / np.sqrt(weights[f"{name}.norm.running_var"] + _NORM_EPSILON)
        kernel = weights[f"{name}.convolution.weight"] * gain[:, None, None, None]
        bias = weights[f"{name}.norm.bias"] - gain * weights[f"{name}.norm.running_mean"]
        parts.append(layer.pack(kernel, bias, (units[index], units[index + 1], units[index - 1])))
    content = np.frombuffer(b"".join(parts), np.uint8)
    packed = aligned_bytes(len(content))
    packed[:] = content
    return packed


class _Function:
    """An LLVM function being written. Pointers are to bytes, and offsets are in bytes."""

    def __init__(self, module: ir.Module, name: str, arguments: Sequence[Any]) -> None:
        self.function: Any = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), name)
        self.builder: Any = ir.IRBuilder(self.function.append_basic_block())

    def moved(self, pointer: Any, offset: int, *steps: tuple[Any, int]) -> Any:
        """`pointer + offset`, plus `index * stride` for each step."""
        for index, stride in steps:
            pointer = self.builder.gep(pointer, [self.builder.mul(index, _LONG(stride))])
        return self.builder.gep(pointer, [_LONG(offset)])

    def load(self, pointer: Any, offset: int, kind: Any) -> Any:
        return self.builder.load(
            self.builder.bitcast(self.moved(pointer, offset), kind.as_pointer()), align=1
        )

    def store(self, value: Any, pointer: Any, offset: int) -> None:
        place = self.builder.bitcast(self.moved(pointer, offset), value.type.as_pointer())
        self.builder.store(value, place, align=1)

    def pick(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(list(lanes)))

    def intrinsic(self, name: str, *arguments: Any) -> Any:
        module = self.function.module
        signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), arguments)

    def loop(self, start: Any, stop: Any, body: Callable[..., Any], carried: Sequence[Any] = ()) -> list[Any]:
        """Run `carried = body(index, *carried)` over a range that is not empty."""
        builder = self.builder
        start, stop = (_LONG(end) if isinstance(end, int) else end for end in (start, stop))
        before, top = builder.block, builder.append_basic_block()
        builder.branch(top)
        builder.position_at_end(top)
        phis = [builder.phi(value.type) for value in (start, *carried)]
        results = list(body(*phis) or ())
        following = builder.add(phis[0], _LONG(1))
        for phi, first, later in zip(phis, (start, *carried), (following, *results), strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, builder.block)
        after = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", following, stop), top, after)
        builder.position_at_end(after)
        return results


class _Convolution(_Function):
    """`layer(inputs, packed, outputs)`: a convolution, its bias, the residual and ReLU for one position."""

    def __init__(self, module: ir.Module, name: str, layer: _Layer, rows: int) -> None:
        super().__init__(module, name, [_POINTER] * 3)
        self._layer, self._rows = layer, rows
        self._lanes, self._quantised = layer.instructions.lanes, layer.instructions.quantised
        self._floats = ir.VectorType(_FLOAT, self._lanes)
        self._sums = ir.VectorType(_INT, self._lanes) if self._quantised else self._floats
        self._vectors, self._strip = layer.tiling
        self.loop(0, layer.vectors // self._vectors, self._tile)
        self.builder.ret_void()

    def _tile(self, tile: Any) -> None:
        def board_row(row: Any) -> None:
            for start in range(0, self._layer.columns, self._strip):
                columns = range(start, min(start + self._strip, self._layer.columns))
                self._write(tile, row, columns, self._accumulate(tile, row, columns))

        self.loop(0, self._rows, board_row)

    def _accumulate(self, tile: Any, row: Any, columns: range) -> list[Any]:
        layer, builder, vectors = self._layer, self.builder, self._vectors
        inputs, packed, _ = self.function.args
        reach, groups, vector_bytes = layer.size // 2, layer.inputs // layer.group, 4 * self._lanes
        cell_bytes, group_bytes = 4 * groups, layer.size * vectors * vector_bytes
        row_bytes = layer.columns * cell_bytes

        def kernel_row(tap_row: Any, *sums: Any) -> list[Any]:
            line = self.moved(inputs, -reach * row_bytes, (row, row_bytes), (tap_row, row_bytes))
            steps = (tile, layer.size * groups * group_bytes), (tap_row, groups * group_bytes)
            line_weights = self.moved(packed, 0, *steps)

            def channel_group(group: Any, *sums: Any) -> list[Any]:
                cells, place = (
                    self.moved(line, 0, (group, 4)),
                    self.moved(line_weights, 0, (group, group_bytes)),
                )
                weights = [
                    self.load(place, k * vector_bytes, self._sums) for k in range(layer.size * vectors)
                ]
                updated = list(sums)
                for source in range(max(0, columns.start - reach), min(layer.columns, columns.stop + reach)):
                    single = self.load(cells, source * cell_bytes, ir.VectorType(self._sums.element, 1))
                    spread = self.pick(single, [0] * self._lanes)
                    for tap in range(layer.size):
                        if (column := source - tap + reach) in columns:
                            for vector in range(vectors):
                                slot, weight = (
                                    columns.index(column) * vectors + vector,
                                    tap * vectors + vector,
                                )
                                updated[slot] = self._add_product(updated[slot], spread, weights[weight])
                return updated

            return self.loop(0, groups, channel_group, sums)

        # The kernel's rows that would fall off the board are skipped.
        first = builder.select(builder.icmp_signed("==", row, _LONG(0)), _LONG(reach), _LONG(0))
        at_bottom = builder.icmp_signed("==", row, _LONG(self._rows - 1))
        stop = builder.select(at_bottom, _LONG(layer.size - reach), _LONG(layer.size))
        return self.loop(first, stop, kernel_row, [self._sums(None)] * (len(columns) * vectors))

    def _add_product(self, total: Any, values: Any, weights: Any) -> Any:
        if self._quantised:
            return self.intrinsic(f"llvm.x86.avx512.vpdpbusd.{32 * self._lanes}", total, values, weights)
        return self._fused(values, weights, total)

    def _fused(self, left: Any, right: Any, total: Any) -> Any:
        return self.intrinsic(f"llvm.fmuladd.v{self._lanes}f32", left, right, total)

    def _write(self, tile: Any, row: Any, columns: range, sums: list[Any]) -> None:
        layer, builder, lanes, floats = self._layer, self.builder, self._lanes, self._floats
        _, packed, outputs = self.function.args
        narrow = self._quantised and not layer.last
        item, stored = (1, ir.VectorType(_BYTE, lanes)) if narrow else (4, floats)
        terms = self.moved(packed, layer.weight_bytes, (tile, 4 * self._vectors * lanes))
        steps = (row, layer.columns * layer.outputs * item), (tile, self._vectors * lanes * item)
        line = self.moved(outputs, 0, *steps)
        zero, most = floats([0.0] * lanes), floats([255.0] * lanes)
        for vector in range(self._vectors):
            scale, bias, carry = (
                self.load(terms, 4 * lanes * (term * layer.vectors + vector), floats) for term in range(3)
            )
            for column, total in zip(columns, sums[vector :: self._vectors], strict=True):
                offset = (column * layer.outputs + vector * lanes) * item
                value = self._fused(builder.sitofp(total, floats) if self._quantised else total, scale, bias)
                if layer.residual:
                    held = self.load(line, offset, stored)
                    value = self._fused(builder.uitofp(held, floats) if narrow else held, carry, value)
                value = builder.select(builder.fcmp_ordered(">", value, zero), value, zero)
                if narrow:
                    value = builder.select(builder.fcmp_ordered("<", value, most), value, most)
                    value = builder.trunc(builder.fptosi(value, self._sums), stored)
                self.store(self.pick(value, range(min(lanes, layer.outputs))), line, offset)


def scratch_bytes(design: Design) -> int:
    """Room for two layers' activations, either of which can also hold the input as floats."""
    return 2 * 4 * design.cells * max(design.channels, 16 * math.ceil(len(design.planes) / 16))


def _write_module(design: Design, instructions: Instructions) -> ir.Module:
    module = ir.Module()
    layers = _layers(design, instructions)
    stem, first, second, head = (
        _Convolution(module, f"layer{index}", layer, design.rows).function
        for index, layer in enumerate(layers)
    )
    code = _Function(module, "tower", [_POINTER, _POINTER, _LONG, _POINTER, _POINTER, _POINTER])
    planes, rows, count, packed, trunk, features = code.function.args
    builder, plane_bytes = code.builder, design.cells * layers[0].inputs
    inner = code.moved(trunk, scratch_bytes(design) // 2)
    stem_bytes, layer_bytes = layers[0].packed_bytes, layers[1].packed_bytes

    def block(index: Any) -> None:
        weights = code.moved(packed, stem_bytes, (index, 2 * layer_bytes))
        builder.call(first, [trunk, weights, inner])
        builder.call(second, [inner, code.moved(weights, layer_bytes), trunk])

    def position(index: Any) -> None:
        row = code.load(code.moved(rows, 0, (index, 8)), 0, _LONG)
        source = code.moved(planes, 0, (row, plane_bytes))

        def widen(word: Any) -> None:
            narrow = code.load(code.moved(source, 0, (word, 4)), 0, ir.VectorType(_BYTE, 4))
            code.store(builder.uitofp(narrow, ir.VectorType(_FLOAT, 4)), code.moved(inner, 0, (word, 16)), 0)

        if not instructions.quantised:
            code.loop(0, plane_bytes // 4, widen)
        builder.call(stem, [source if instructions.quantised else inner, packed, trunk])
        code.loop(0, design.blocks, block)
        target = code.moved(features, 0, (index, 4 * design.cells * design.head_channels))
        builder.call(head, [trunk, code.moved(packed, stem_bytes + 2 * design.blocks * layer_bytes), target])

    code.loop(0, count, position)
    builder.ret_void()
    return module


@functools.cache
def compile_tower(design: Design, instructions: Instructions) -> Callable[..., None]:
    """`tower(planes, rows, count, packed, scratch, features)`, taking addresses and releasing the GIL.

    It runs `count` (at least 1) of the uint8 planes, those named by the int64 `rows`, and writes float32
    (count, cells, head channels) features.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = processor_features().flatten()
    if instructions.registers == 16 and processor_features().get("avx512f"):
        # Behave as a processor without AVX-512 does, so that its path can be tested and timed here.
        features += ",-avx512f,+avx2,+fma"
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, jit=True)
    module = llvm.parse_assembly(str(_write_module(design, instructions)), llvm.create_context())
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    address, integer = ctypes.c_void_p, ctypes.c_int64
    signature = ctypes.CFUNCTYPE(None, address, address, integer, address, address, address)
    tower: Any = signature(engine.get_function_address("tower"))
    tower.engine = engine  # The code lives only as long as its engine.
    return tower
