"""How much memory this process has taken."""

import psutil


class Growth:
    """Since it was made."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._before = self._process.memory_info()

    def bytes(self) -> int:
        """Pages that are only reserved count too, since those of `np.zeros` fill up later."""
        now = self._process.memory_info()
        return max(now.rss - self._before.rss, now.vms - self._before.vms, 0)
