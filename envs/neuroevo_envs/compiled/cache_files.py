"""The files of the kernel cache. A damaged one is a miss, so the kernel is compiled again.

numba keeps an index beside unchecked machine code. A power cut can empty either, two processes can
give one number to two signatures, and a changed byte would be run.
"""

import hashlib
import pickle
from pathlib import Path
from typing import Any

from numba.core.caching import _cache_log

_DIGEST_BYTES = hashlib.sha256().digest_size
_LAYOUT = 2
"""Of what a file holds. One with another number is a miss."""


class CheckedFiles:
    """Stands in for numba's `IndexDataCacheFile`, with one file for each signature and machine."""

    def __init__(self, numbas: Any) -> None:
        self._numbas = numbas

    def load(self, key: Any) -> Any:
        try:
            stored = (path := self._path(key)).read_bytes()
        except OSError:
            return None
        digest, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest != self._digest(key, payload):
            return None
        _cache_log("[cache] data loaded from %r", str(path))
        return pickle.loads(payload)

    def save(self, key: Any, data: Any) -> None:
        payload = self._numbas._dump(data)
        with self._numbas._open_for_write(path := str(self._path(key))) as file:
            file.write(self._digest(key, payload) + payload)
        _cache_log("[cache] data saved to %r", path)

    def _path(self, key: Any) -> Path:
        mark = hashlib.sha256(repr(key).encode()).hexdigest()[:8]
        return Path(self._numbas._index_path).with_suffix(f".{mark}.nbc")

    def _digest(self, key: Any, payload: bytes) -> bytes:
        """It also fails to match after an edit of the source, or with another numba."""
        origin = _LAYOUT, key, self._numbas._version, self._numbas._source_stamp
        return hashlib.sha256(repr(origin).encode() + payload).digest()
