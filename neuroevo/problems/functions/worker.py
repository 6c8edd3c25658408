"""What runs in a worker process. It loads torch only if the user's function does."""

import copy
import sys
from contextlib import nullcontext
from typing import Any

from neuroevo.problems.functions.caller import Caller
from neuroevo.usercode.fingerprint import fingerprint
from neuroevo_envs.core.errors import InputError


def fingerprint_of(caller: Caller) -> int:
    return fingerprint((caller.function, caller.descriptors, caller.constraints))


class Worker:
    def __init__(self, caller: Caller, expected: int) -> None:
        if fingerprint_of(caller) != expected:
            raise InputError("in another process it would read other values of its variables")
        self._caller = caller

    def row(self, argument: Any, batch: tuple[Any, ...]) -> Any:
        rows: list[Any] = []
        is_module = hasattr(argument, "state_dict")
        original = argument if is_module else copy.deepcopy(argument)
        with sys.modules["torch"].no_grad() if is_module else nullcontext():
            self._caller.call_each([argument], batch, rows, lambda _: original)
        return rows[0]
