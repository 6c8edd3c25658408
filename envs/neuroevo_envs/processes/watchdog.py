"""Ends a process that SIGTERM or a second Ctrl-C has failed to end.

Python handles a signal only between bytecodes, and an env may hang in C code or swallow the
interrupt. But the signal's number is written to a pipe at once. So a small process reads that pipe,
running this file as a script, with nothing but the standard library. It is no `Remote`, whose
imports (Gymnasium and NumPy) would slow every command.
"""

import faulthandler
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS_AFTER_SIGTERM, SECONDS_AFTER_A_SECOND_SIGNAL = 10, 2
_SECONDS_BEFORE_STARTING = 1
"""A brief command needs no watchdog. Any signals wait in the pipe."""


@contextmanager
def watched() -> Iterator[None]:
    """For the main thread. Windows has no such signals, and there this does nothing."""
    if sys.platform == "win32":
        yield
        return
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    line, dogs = [sys.executable, "-I", "-S", __file__, str(os.getpid())], []
    timer = threading.Timer(
        _SECONDS_BEFORE_STARTING,
        lambda: dogs.append(subprocess.Popen(line, stdin=reading, start_new_session=True)),
    )
    previous = signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    faulthandler.register(signal.SIGUSR2, 2, all_threads=False, chain=True)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        faulthandler.unregister(signal.SIGUSR2)
        signal.set_wakeup_fd(previous)
        for dog in dogs:
            dog.kill()
            dog.wait()
        os.close(reading)
        os.close(writing)


def _watch(parent: int) -> None:
    deadline, signals = None, 0
    while select.select([0], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
        if not (number := os.read(0, 1)):
            return
        if number[0] in (signal.SIGINT, signal.SIGTERM):
            signals += 1
            if signals == 2:
                deadline = time.monotonic() + SECONDS_AFTER_A_SECOND_SIGNAL
            elif signals == 1 and number[0] == signal.SIGTERM:
                deadline = time.monotonic() + SECONDS_AFTER_SIGTERM
    if os.getppid() == parent:
        os.write(2, b"\nerror: it would not stop, so it is ended without saving. It was here:\n")
        os.kill(parent, signal.SIGUSR2)  # which prints the stack, and then ends it
        time.sleep(1)
    if os.getppid() == parent:
        os.kill(parent, signal.SIGKILL)


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
