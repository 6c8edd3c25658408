"""Engines play genomes as a policy in an env: genomes and seeds in, episode results out."""

import textwrap
import warnings
from importlib.util import find_spec

from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine
from neuroevo.engines.errors import GpuObstacleError, ObstacleError
from neuroevo.engines.fused.choosing import player_for
from neuroevo.engines.fused.cpu import FusedEngine
from neuroevo.engines.matches import Episodes, Matches
from neuroevo.engines.shortcuts.engine import CheckedEngine
from neuroevo.engines.stepped.engine import TorchEngine
from neuroevo.engines.stepped.seated import SeatedEngine
from neuroevo.engines.stepped.workers import Objection
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.checking import vet
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON
from neuroevo_envs.core.errors import InputError, describe

__all__ = [
    "Compute",
    "Engine",
    "Episodes",
    "FusedEngine",
    "Matches",
    "Task",
    "TorchEngine",
    "make_engine",
]

_MAX_CAUSE_LENGTH = 240


def make_engine(task: Task, policy: Policy, compute: Compute | None = None) -> Engine:
    """Make an engine, which plays many genomes at once.

    Args:
        task: The env.
        policy: The network or table that each genome fills.
        compute: The kind of engine, its device and its threads. By default, the fused engine
            wherever it can play, on every core.

    Returns:
        The engine. Use it in a `with` block, or call `close`.

    Raises:
        InputError: If the fused engine is asked for and cannot play this task or policy.

    Examples:
        >>> import torch
        >>> from neuroevo.policies import MLP
        >>> task = Task("CartPole-v1")
        >>> policy = MLP(task.observation_space, task.action_space, hidden=[6])
        >>> with make_engine(task, policy, Compute(engine="torch")) as engine:
        ...     engine.play(torch.zeros(10, policy.genes), seeds=[1, 2, 3])["reward"].shape
        torch.Size([10, 3])
    """
    compute = compute or Compute()
    if task.game:
        vet(task.game, for_training=True)
        return _fastest(task, policy, compute)
    return CheckedEngine(task.played(twin=compute.engine != "torch"), policy, compute, _fastest)


def _fastest(
    task: Task, policy: Policy, compute: Compute, objection: Objection = lambda _: None
) -> Engine:
    if compute.engine == "torch":
        return _stepped(task, policy, compute, objection)
    try:
        return make_fused_engine(task, policy, compute)
    except ObstacleError as error:
        if compute.engine == "fused":
            raise InputError(f"{error}: use --engine torch or auto") from error
        if (
            isinstance(error, GpuObstacleError)
            or task.is_compiled
            or task.compiled
            or task.why_no_twin
        ):
            warnings.warn(f"{error}. Using the torch engine, which is slower", stacklevel=1)
    return _stepped(task, policy, compute, objection)


def _stepped(task: Task, policy: Policy, compute: Compute, objection: Objection) -> Engine:
    if task.seats > 1:
        return SeatedEngine(task, policy, compute)
    return TorchEngine(task, policy, compute, objection)


def make_fused_engine(task: Task, policy: Policy, compute: Compute) -> Engine:
    """The fused engine of `compute.device`, or an `ObstacleError` that says why there is none."""
    if IS_PLAIN_PYTHON and task.compiled:
        raise ObstacleError("NUMBA_DISABLE_JIT is set, so the rules run as plain Python")
    if compute.device == "cpu":
        return FusedEngine(task, policy, compute)
    player_for(task, policy)  # an obstacle that the CPU shares comes first
    if find_spec("numba_cuda") is None:
        raise GpuObstacleError(
            "the fused engine needs the cuda extra on a GPU (pip install '.[cuda]' in a clone)"
        )
    try:
        from neuroevo.engines.fused.cuda import CudaEngine

        return CudaEngine(task, policy, compute)
    except InputError:
        raise
    except Exception as error:
        # A broken install, an old driver and rules that CUDA cannot compile share no error class.
        cause = textwrap.shorten(describe(error), _MAX_CAUSE_LENGTH)
        raise GpuObstacleError(f"the fused engine could not start on the GPU ({cause})") from error
