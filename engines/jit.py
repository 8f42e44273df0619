"""The decorator that makes a numba kernel, with a disk cache that is safe to share and never stale."""

import inspect
import os
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime.nrt import rtsys


def _source_files(function: Any, files: set[str], seen: set[Any]) -> set[str]:
    """Add the files of `function` and of every kernel, intrinsic and plain function that it names."""
    seen.add(function)
    files.add(function.__code__.co_filename)
    codes = [function.__code__]
    for code in codes:
        codes.extend(constant for constant in code.co_consts if inspect.iscode(constant))
        for name in code.co_names:
            value = function.__globals__.get(name)
            inner = getattr(value, "py_func", None) or getattr(value, "_defn", value)
            if inspect.isfunction(inner) and inner not in seen and not inner.__module__.startswith("numba"):
                _source_files(inner, files, seen)
    return files


def _argument_files(signature: Any) -> set[str]:
    """Where the arguments' NamedTuple classes are defined. A game's rules reach a kernel through its class."""
    classes = (getattr(argument, "instance_class", None) for argument in signature)
    modules = (sys.modules.get(cls.__module__) for cls in classes if cls)
    return {file for module in modules if (file := getattr(module, "__file__", None))}


class _KernelCache(FunctionCache):
    """numba's own cache misses edits to other files, and mixes up entries that two processes save at once."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        files = _source_files(self._py_func, _argument_files(sig), set())
        stamps = tuple(os.stat(file).st_mtime_ns for file in sorted(files) if os.path.isfile(file))
        return (*super()._index_key(sig, codegen), stamps)

    def _open_index(self, sig: Any) -> FileLock:
        """Each game has an index of its own, because reading an index imports every class that it names."""
        homes = zlib.crc32(os.fsencode("\n".join(sorted(_argument_files(sig)))))
        name = self._impl.filename_base + (f"-{homes:08x}" if homes else "")
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._impl.locator.get_source_stamp())
        return FileLock(os.path.join(self.cache_path, "kernels.lock"))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load all of its compiler's implementations, which only a miss needs.
        rtsys.initialize(target_context)
        with self._open_index(sig), self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._open_index(sig):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, cached, releasing the GIL and dividing as numpy does. Use bare or with njit's options."""
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def compiled_for(dispatcher: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel's code for arguments like these. It trusts that later ones have the same types and layouts."""
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))
