"""Agents and states as plain data, which is what a checkpoint stores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

from neuroevo_envs.core.errors import InputError

Snapshot: TypeAlias = dict[str, Any]
"""Tensors, and values that JSON can carry."""

ExperimentT = TypeVar("ExperimentT", covariant=True)


@dataclass(frozen=True)
class Saved(Generic[ExperimentT]):
    experiment: ExperimentT
    generation: int
    """How many generations had been played."""
    agent: Snapshot | None
    """None only in a run that has not finished its first generation."""
    state: Snapshot | None = None
    """The evolution's state, if this is a run's `last`."""
    seconds: float = 0.0
    path: Path | None = None

    def require_agent(self) -> Snapshot:
        if self.agent is None:
            name = self.path or "the checkpoint"
            raise InputError(
                f"{name} has no agent yet: its run has not finished a generation. Wait for one, "
                "or resume the run"
            )
        return self.agent


def numbers_in(snapshot: Snapshot | None) -> int:
    """How many its tensors hold."""
    return sum(each.numel() for each in (snapshot or {}).values() if hasattr(each, "numel"))


def prefixed(prefix: str, snapshot: Snapshot) -> Snapshot:
    """`snapshot` as a part of a larger one."""
    return {f"{prefix}.{name}": value for name, value in snapshot.items()}


def under(prefix: str, snapshot: Snapshot) -> Snapshot:
    """The reverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): v for name, v in snapshot.items() if name.startswith(start)}
