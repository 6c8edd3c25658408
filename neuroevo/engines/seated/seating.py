"""A game's seats, and the policies that take them."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import gymnasium as gym
from torch import Tensor

from neuroevo.policies import Policy
from neuroevo_envs.core.errors import choose
from neuroevo_envs.foreign.seated import seat_name

Sides = tuple[tuple[int, ...], ...]
"""The seats of each team. Teams are each other's rivals, and a seat may be a team by itself."""


class Role(NamedTuple):
    """What seats that share a policy see and do."""

    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]


class Seating(NamedTuple):
    names: tuple[str, ...]
    roles: tuple[Role, ...]
    role_of: tuple[int, ...]
    """For each seat, its place in `roles`."""

    @classmethod
    def of(cls, seats: Mapping[Any, Role]) -> Self:
        """Seats with equal spaces share a role."""
        roles: list[Role] = []
        for role in seats.values():
            roles += [role] * (role not in roles)
        return cls(tuple(map(str, seats)), tuple(roles), tuple(map(roles.index, seats.values())))

    def unshared(self) -> Self:
        """With a role for each seat."""
        roles = tuple(self.roles[role] for role in self.role_of)
        return self._replace(roles=roles, role_of=tuple(range(len(roles))))

    def seat_named(self, name: Hashable) -> int:
        known = seat_name(name, self.names)
        return self.names.index(
            choose(known if known in self.names else str(name), self.names, "player")
        )


class Lineup(Policy):
    """A policy for each role. Its genome is theirs, one after another."""

    def __init__(self, seating: Seating, policies: Sequence[Policy]) -> None:
        self.seating, self.policies = seating, tuple(policies)
        ends = [0, *accumulate(policy.genes for policy in policies)]
        self.spans = [slice(start, stop) for start, stop in pairwise(ends)]
        """Where each role's genes lie."""
        self.genes = ends[-1]

    def check(self, genomes: Tensor) -> None:
        for policy, span in zip(self.policies, self.spans, strict=True):
            policy.check(genomes[:, span])

    def carried(self) -> dict[str, Tensor]:
        return {
            _prefix(role) + name: value
            for role, policy in enumerate(self.policies)
            for name, value in policy.carried().items()
        }

    def carrying(self, saved: Mapping[str, Any]) -> Self:
        def own(prefix: str) -> dict[str, Any]:
            return {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}

        policies = [each.carrying(own(_prefix(role))) for role, each in enumerate(self.policies)]
        return type(self)(self.seating, policies)


def _prefix(role: int) -> str:
    return f"role{role}." if role else ""
