"""Engines play genomes as a policy in an env: genomes and seeds in, episode results out."""

from neuroevo.engines.batched import TorchEngine
from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine, Episodes
from neuroevo.engines.fused import FusedEngine
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.errors import InputError

__all__ = ["Compute", "Engine", "Episodes", "FusedEngine", "Task", "TorchEngine", "make_engine"]


def make_engine(task: Task, policy: Policy, compute: Compute | None = None) -> Engine:
    """The engine that `compute` asks for. `auto` takes the fused one wherever it can."""
    compute = compute or Compute()
    if compute.engine == "torch":
        return TorchEngine(task, policy, compute)
    obstacle = FusedEngine.obstacle(task, policy, compute)
    if obstacle is None:
        return FusedEngine(task, policy, compute)
    if compute.engine == "fused":
        raise InputError(f"the fused engine {obstacle}: use --engine torch or auto")
    return TorchEngine(task, policy, compute)
