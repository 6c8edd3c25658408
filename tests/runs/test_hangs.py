"""An env that hangs or crashes, in real processes."""

import signal
import sys

import psutil
import pytest

from tests.screen import wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Linux's signals"),
]

# These spare themselves the import of torch.
STUCK = """
import ctypes, time
from dataclasses import dataclass
from neuroevo import cli

def in_python():
    print(flush=True)
    time.sleep(600)

def deaf():
    while True:
        try:
            in_python()
        except BaseException:
            pass

def in_c():
    lock, libc = ctypes.create_string_buffer(64), ctypes.PyDLL(None)  # which keeps the GIL
    libc.pthread_mutex_lock(lock)
    time.sleep(1.5)
    print(flush=True)
    libc.pthread_mutex_lock(lock)
"""
COMMAND = """
@dataclass
class Stuck:
    def run(self):
        {}()

cli.main(Stuck, [])
"""


@pytest.mark.parametrize(("hang", "signals"), [("in_python", 1), ("deaf", 2), ("in_c", 2)])
def test_a_hung_command_ends_and_says_where_it_was(hang, signals, spawn, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK + COMMAND.format(hang))
    process = spawn("stuck.py")
    process.stdout.readline()
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
    for number in (signal.SIGTERM, signal.SIGINT)[:signals]:
        process.send_signal(number)
    error = process.communicate(timeout=120)[1]
    assert process.returncode
    assert f"in {hang}" in error or "in in_python" in error


def test_a_hung_worker_does_not_outlive_a_killed_parent(spawn, tmp_path):
    start = """
from neuroevo_envs.processes.remote import Remote
remote = Remote(lambda: in_c, "a worker", {})
remote.wait_until_ready()
remote.ask("__call__")
time.sleep(600)
"""
    (tmp_path / "stuck.py").write_text(STUCK + start)
    process = spawn("stuck.py")
    assert process.stderr.readline() == "\n"
    (worker,) = psutil.Process(process.pid).children()
    process.kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_crash_shows_the_envs_own_line(python, tmp_path):
    (tmp_path / "crash.py").write_text(
        "import ctypes\nfrom neuroevo_envs.foreign.recipe import Recipe\n"
        "def make_it(): ctypes.string_at(0)\nRecipe('it', make_it, {}, None).make_quietly()\n"
    )
    assert 'crash.py", line 3 in make_it' in python("crash.py").err
