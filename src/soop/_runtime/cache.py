"""A disk cache for kernels that cannot serve stale code.

Numba's own cache misses edits to a callee in another file, and its index can disagree with its data
when processes race. Here each compiled kernel is one file, replaced atomically, that carries a digest
of all the source it could have been built from.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, config

_PACKAGE = Path(__file__).parent.parent
# Each of these packages imports only from those before it.
_LAYERS = ("_runtime", "_data", "_model", "_grow", "_loss", "_fit", "_explain")


@functools.cache
def _source_digest(layer: str) -> str:
    position = _LAYERS.index(layer)
    below = _source_digest(_LAYERS[position - 1]) if position else numba.__version__ + llvmlite.__version__
    digest = hashlib.sha256(below.encode())
    for path in sorted((_PACKAGE / layer).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _KernelFiles(caching.IndexDataCacheFile):
    """Stores an entry under a name made from its key, so there is no index to keep in step."""

    def _path(self, key: Any) -> Path:
        signature, target, _ = key
        build = repr((signature, target, sys.implementation.cache_tag, config.BOUNDSCHECK, config.OPT))
        return Path(self._data_path(self._data_name(int(hashlib.sha256(build.encode()).hexdigest()[:12], 16))))

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp.encode() + content).digest()

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(str(self._path(key))) as file:
            file.write(self._seal(content) + content)

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        seal, content = stored[:32], stored[32:]
        return pickle.loads(content) if seal == self._seal(content) else None


class _KernelCache(caching.FunctionCache):
    def __init__(self, function: Any, layer: str) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__name__}"
        self._cache_file = _KernelFiles(self._cache_path, name, _source_digest(layer))

    def _guard_against_spurious_io_errors(self) -> Any:
        # A missing file or a full disk costs a compilation, not the fit.
        return contextlib.suppress(OSError)


def attach_cache(dispatcher: Any) -> None:
    """Give one of soop's kernels its cache. With no writable folder it stays uncached."""
    package, _, rest = dispatcher.py_func.__module__.partition(".")
    if package == "soop":
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _KernelCache(dispatcher.py_func, rest.partition(".")[0])
