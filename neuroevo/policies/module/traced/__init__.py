"""A user's module as compiled code: `tracing` records a `program`, which `compiling` lays out."""

from neuroevo.policies.module.traced.compiling import compile_program
from neuroevo.policies.module.traced.program import Program
from neuroevo.policies.module.traced.tracing import checked_program

__all__ = ["Program", "checked_program", "compile_program"]
