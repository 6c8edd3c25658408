"""How much memory this process has taken, and how much more it can have."""

from contextlib import suppress
from pathlib import Path

import psutil

ALWAYS_FREE = 2**27
"""So many bytes are not worth asking about."""
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_bytes() -> int:
    """The least that the machine, any container and any `ulimit -v` leave to this process."""
    process = psutil.Process()
    used, rooms = process.memory_info(), [psutil.virtual_memory().available]
    rooms[0] += psutil.swap_memory().free
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
            rooms.append(int(Path(path).read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        rooms.append(limit - used.vms)
    return max(min(rooms), 0)


class Growth:
    """Since it was made."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._before = self._process.memory_info()

    def bytes(self) -> int:
        """Pages that are only reserved count too, since those of `np.zeros` fill up later."""
        now = self._process.memory_info()
        return max(now.rss - self._before.rss, now.vms - self._before.vms, 0)
