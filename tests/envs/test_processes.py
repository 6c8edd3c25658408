import _thread
import subprocess
import sys
import threading
from concurrent.futures import Future

import pytest

from neuroevo_envs.processes import pools, waiting


def ends_on_ctrl_c(wait, rescue):
    """`interrupt_main` wakes no wait, just as Ctrl-C wakes none on Windows."""
    rescued = []
    late = threading.Timer(20, lambda: (rescued.append(True), rescue()))
    late.start()
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        wait()
    late.cancel()
    return not rescued


def test_ctrl_c_ends_the_wait_for_a_future():
    future = Future()
    assert ends_on_ctrl_c(lambda: waiting.result_of(future), lambda: future.set_result(1))


def test_ctrl_c_ends_the_wait_for_a_pool():
    done = threading.Event()
    assert ends_on_ctrl_c(lambda: list(pools.in_threads(done.wait, [None], 1)), done.set)
    done.set()


def test_a_pools_results_come_in_order():
    assert list(pools.in_threads(abs, range(0, -99, -1), 2)) == list(range(99))
    assert list(pools.in_processes(lambda: abs, range(0, -99, -1), 2, "it")) == list(range(99))


def test_ctrl_c_ends_the_wait_for_a_process():
    with subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as child:
        assert ends_on_ctrl_c(lambda: waiting.end_of(child), child.kill)
