"""Records that Python fills in and kernels read through one pointer, and kernels that are called by address.

A tuple of fifty arrays takes numba seconds to compile and tens of microseconds to pass. A struct costs
neither. And a kernel that is called by address is compiled once, only if a run needs it, instead of again
inside each of its callers.
"""

import ctypes
import functools
import operator
import typing
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from ..jit import kernel
from ..trees.binning import aligned_zeros
from ..trees.intrinsics import INT64, intrinsic

# An array in Python, and a pointer to its first item in a kernel.
UInt8s = Annotated[Any, np.uint8]
Int32s = Annotated[Any, np.int32]
UInt32s = Annotated[Any, np.uint32]
Int64s = Annotated[Any, np.int64]
Float32s = Annotated[Any, np.float32]
Float64s = Annotated[Any, np.float64]

Address = int
"""Where a struct or a compiled routine is, or 0 for none."""

_WORD = 8


class _StructType(types.Type):
    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields = fields
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self.name, self.fields


class Struct:
    """Subclasses annotate fields as int, float, an array type above, or another struct. All start at zero.

    `Struct(length)` lays out that many records in a row, which Python and kernels both index.
    """

    numba_type: ClassVar[_StructType]
    _slots: ClassVar[dict[str, tuple[int, Any]]]

    def __init_subclass__(cls) -> None:
        hints = cls.__annotations__
        cls._slots = {name: (slot, hint) for slot, (name, hint) in enumerate(hints.items())}
        cls.numba_type = _StructType(cls.__name__, tuple((name, _numba_type(hints[name])) for name in hints))

    def __init__(self, length: int = 1, /, **values: Any) -> None:
        self._attach(aligned_zeros((length, len(self._slots)), np.int64))
        self.update(**values)

    def update(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def _attach(self, memory: np.ndarray) -> Self:
        first = memory[0]
        words = {int: first.data, float: first.view(np.float64).data}
        vars(self).update(address=memory.ctypes.data, _memory=memory, _words=words, _records={})
        return self

    def __getitem__(self, index: int) -> Self:
        if index not in self._records:
            self._records[index] = object.__new__(type(self))._attach(self._memory[index:])
        return self._records[index]

    def __getattr__(self, name: str) -> Any:
        slot, hint = self._slots.get(name, (0, None))
        if hint not in (int, float):
            raise AttributeError(name)
        return self._words[hint][slot]

    def __setattr__(self, name: str, value: Any) -> None:
        slot, hint = self._slots[name]
        if hint is int or hint is float:
            self._words[hint][slot] = value
            return
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous and value.dtype == hint.__metadata__[0], name
        self._words[int][slot] = value.ctypes.data if isinstance(value, np.ndarray) else value.address
        vars(self)[name] = value


def _numba_type(hint: Any) -> Any:
    if typing.get_origin(hint) is Annotated:
        return types.CPointer(from_dtype(np.dtype(hint.__metadata__[0])))
    return {int: types.int64, float: types.float64, np.float32: types.float32}.get(hint) or hint.numba_type


def routine(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A kernel with the one signature that its annotations give. Kernels call it by name, or with `call`."""
    if function is None:
        return lambda function: routine(function, **options)
    dispatcher = kernel(function, _nrt=False, **options)
    hints = function.__annotations__
    dispatcher.arguments = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
    # Left alone, numba compiles a kernel again for each constant and integer width that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: template(dispatcher.arguments, {})
    return dispatcher


@functools.cache
def address_of(routine: Any) -> Address:
    """Compile a routine, or load it from the cache."""
    routine.compile(routine.arguments)
    compiled = routine.overloads[routine.arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name)


@functools.cache
def from_python(routine: Any) -> Callable[..., None]:
    """A routine as a function of whole numbers and addresses, which releases the GIL."""
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(routine.arguments))(address_of(routine))


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the routine at an address. Nothing checks the arguments, and nothing is returned."""
    widened: Any = types.StarArgTuple.from_types(
        [types.int64 if isinstance(argument, types.Integer) else argument for argument in arguments]
    )

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.void(types.int64, widened), generate


register_model(_StructType)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return types.int64 if name == "address" else dict(struct.fields).get(name)


def _field(context: Any, builder: Any, struct: _StructType, record: Any, name: str) -> tuple[Any, Any]:
    """A pointer to a field, and the field's type."""
    slot = [field for field, _ in struct.fields].index(name)
    kind = struct.fields[slot][1]
    pointer = builder.gep(record, [INT64(slot * _WORD)])
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer()), kind


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct: _StructType, record: Any, name: str) -> Any:
    if name == "address":
        return builder.ptrtoint(record, INT64)
    return builder.load(_field(context, builder, struct, record, name)[0])


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    pointer, kind = _field(context, builder, signature.args[0], arguments[0], name)
    builder.store(context.cast(builder, arguments[1], signature.args[1], kind), pointer)


@type_callable(operator.getitem)
def _type_record(context: Any) -> Any:
    return lambda struct, index: struct if isinstance(struct, _StructType) else None


@lower_builtin(operator.getitem, _StructType, types.Integer)
def _get_record(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(arguments[0], [builder.mul(index, INT64(len(signature.args[0].fields) * _WORD))])
