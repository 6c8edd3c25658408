"""Exclusive or as four questions: `neuroevo/XOR-v0`. docs/how-to/neat.md has the rules."""

from neuroevo_envs.xor.game import XOR

__all__ = ["XOR"]
