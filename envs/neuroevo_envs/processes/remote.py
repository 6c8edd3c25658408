"""An object in a process of its own, where it may crash without harm.

This is the one way in which the toolkit starts Python processes to do its work.
`python -m neuroevo_envs.processes.remote` serves one to the process that started it. It is a plain
subprocess, since `multiprocessing` would run the user's script anew, and it lives here so that it
can start without importing torch.
"""

import ctypes
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Any

import cloudpickle
import psutil

from neuroevo_envs.core.errors import InputError, blame, describe
from neuroevo_envs.core.garbage import kept_for_good
from neuroevo_envs.processes import waiting

_SECONDS_TO_CLOSE = 0.3
_PR_SET_PDEATHSIG = 1


class NotSendableError(InputError):
    """The object cannot be made in another process."""


class Remote:
    """`make()` runs in the new process. `what` says what that is for, as in "a worker for X"."""

    def __init__(
        self,
        make: Callable[[], object],
        what: str,
        variables: Mapping[str, str],
        *,
        is_quiet: bool = False,
    ) -> None:
        try:
            self._greeting = pickle.dumps(sys.path) + cloudpickle.dumps(make)
        except Exception as error:
            raise NotSendableError(f"it cannot be pickled ({describe(error)})") from error
        is_main_thread = threading.current_thread() is threading.main_thread()
        self._what, self._is_ready = what, False
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(os.getpid()), str(is_main_thread)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if is_quiet else None,
            env={**os.environ, "OMP_NUM_THREADS": "1", **variables},
        )
        self.close = weakref.finalize(self, _end, self.process)

    def start(self) -> None:
        """Have the process make its object, without waiting for that."""
        greeting, self._greeting = self._greeting, b""
        self._write(greeting)

    def wait_until_ready(self) -> None:
        self.start()
        if not self._is_ready:
            self._is_ready = True
            try:
                self.answer()
            except InputError as error:
                raise NotSendableError(str(error).splitlines()[0]) from None

    def hang_up(self) -> None:
        """Close its stdin, and wait until it has finished what it was asked."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        waiting.end_of(self.process)

    def last_words(self) -> None:
        """End the process, which first prints where it is, unless that is Windows."""
        if sys.platform != "win32":
            print(f"{self._what} was here:", file=sys.stderr, flush=True)
            self.process.send_signal(signal.SIGUSR1)

    def call(self, method: str, *arguments: Any, patience: float | None = None) -> Any:
        """What the method returns. After `patience` seconds, the process is ended."""
        alarm = threading.Timer(patience or 0, self.process.kill)
        try:
            if patience:
                alarm.start()
            self.ask(method, *arguments)
            return self.answer()
        finally:
            alarm.cancel()

    def ask(self, method: str, *arguments: Any) -> None:
        """Begin a call, which `answer` ends."""
        self.start()
        self._write(cloudpickle.dumps((method, arguments)))

    def answer(self) -> Any:
        self.wait_until_ready()
        assert self.process.stdout
        try:
            fault, answer = pickle.load(self.process.stdout)  # from our own child
        except (EOFError, ValueError, pickle.UnpicklingError):
            fault = f"{self._what} died, with exit code {self.process.wait()}"
        if fault:
            raise InputError(fault)
        return answer

    def _write(self, message: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError):  # the missing answer reports the death
            self.process.stdin.write(message)
            self.process.stdin.flush()


def _end(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    assert process.stdout
    with suppress(OSError, subprocess.TimeoutExpired):
        process.stdin.close()
        process.wait(_SECONDS_TO_CLOSE)
    process.kill()
    process.wait()
    process.stdout.close()


def _answer(answers: IO[bytes], work: Callable[[], Any]) -> None:
    try:
        message = cloudpickle.dumps((None, work()))
    except InputError as error:
        message = pickle.dumps((str(error), None))
    except Exception as error:
        message = pickle.dumps((blame("another process", error), None))
    answers.write(message)
    answers.flush()


def _die_with(parent: int, is_of_main_thread: bool) -> None:
    """Even if this process has hung by then. Only Linux can end one that hangs in C code."""
    if sys.platform == "linux" and is_of_main_thread:  # this follows the thread, not the process
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _load_maker(calls: IO[bytes]) -> Any:
    with kept_for_good():  # it imports whatever it needs, which may be torch
        return pickle.load(calls)


def _serve() -> None:
    """Answer the parent's calls, until it closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _die_with(int(sys.argv[1]), sys.argv[2] == "True")
    faulthandler.enable(all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, all_threads=False, chain=True)
    warnings.simplefilter("ignore")  # the parent has given them
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what an env prints is no answer
    made: list[Any] = []
    with suppress(EOFError, BrokenPipeError):
        sys.path[:] = pickle.load(calls)
        _answer(answers, lambda: made.append(_load_maker(calls)()))
        while made:
            method, arguments = pickle.load(calls)
            _answer(answers, partial(getattr(made[0], method), *arguments))
    for each in made:
        getattr(each, "close", lambda: None)()


if __name__ == "__main__":
    _serve()
