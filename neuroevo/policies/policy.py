"""What every policy provides. The torch form defines what a genome means."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor, nn

from neuroevo.policies.dice import Dice
from neuroevo.policies.inputs import Inputs, Statistics
from neuroevo.policies.spaces import Actions
from neuroevo.policies.wiring import Wiring
from neuroevo.usercode.plugins import KindSettings
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError

Floats = NDArray[np.float32]

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Observations [P, E, ...] and memory [P, E, M] to scores [P, E, A] and the next memory."""

Rate = Callable[[Floats, Floats, Floats], None]
"""`@compiled`: from (weights, flat observation, scratch), it leaves the scores in the scratch."""
Choose = Callable[[Floats, Floats, Any, Dice, Floats], int]
"""`@compiled`: `CompiledPolicy.decide`, with an action mask and dice after the observation."""
PolicyT = TypeVar("PolicyT", bound="Policy")

_MEAN, _DEVIATION = "observation_mean", "observation_deviation"
_NO_SLOTS = np.empty(0, np.int32)


@compiled
def _embody_nothing(genes: Floats, state: Any) -> None:
    pass


class Abreast(NamedTuple):
    """A policy that plays an episode in each SIMD lane: each of its numbers is `WIDTH` floats.

    The fields mean what those of `CompiledPolicy` do, counted in such numbers.
    """

    rate: Rate
    scores_at: int
    slots: NDArray[np.int32]
    shared_slots: NDArray[np.int32]
    weights_size: int
    scratch_size: int


class CompiledPolicy(NamedTuple):
    """A policy for the fused engine, which first copies gene `i` to `weights[slots[i]]`.

    The first `memory_size` items of the scratch are its memory: zero when an episode starts, and
    kept from step to step.
    """

    decide: Callable[[Floats, Floats, Floats], int]
    """`@compiled`: (weights, flat observation, scratch) to the action that the rules take.

    For an action that is a vector, it is where in the scratch that starts.
    """

    slots: NDArray[np.int32]
    weights_size: int
    """Weights that nothing fills are zero."""
    scratch_size: int
    rate: Rate | None = None
    """Its scores, which an engine needs in order to apply an action mask or to draw."""
    scores_at: int = 0
    shared_slots: NDArray[np.int32] = _NO_SLOTS
    """Where the engine puts `Policy.shared_weights`."""
    abreast: Abreast | None = None
    express: Callable[[Tensor], Tensor] | None = None
    """Where genes are not what the code reads: genomes [P, genes] to what fills the first `slots`.

    That is as many as this population needs, so `weights_size` says little about the cost.
    """

    embody: Callable[[Floats, Any], None] = _embody_nothing
    """`@compiled` `Policy.embody`, from one expressed genome to one state."""
    is_lookup: bool = False
    """Whether it only reads one gene, and so leaves no wait for another episode to fill."""

    def expressed(self, genomes: Tensor) -> Tensor:
        return self.express(genomes) if self.express else genomes

    def choosing(self, actions: Actions, *, is_masked: bool) -> Choose | None:
        """How every engine has it choose. None if that needs scores, and it gives none."""
        decide, rate, scores_at = self.decide, self.rate, self.scores_at
        pick = actions.compile(is_masked=is_masked)

        @compiled
        def choose(weights: Floats, seen: Floats, mask: Any, dice: Dice, scratch: Floats) -> int:
            return decide(weights, seen, scratch)

        @compiled
        def by_score(weights: Floats, seen: Floats, mask: Any, dice: Dice, scratch: Floats) -> int:
            rate(weights, seen, scratch)  # type: ignore[misc]
            return pick(scratch, scores_at, mask, dice)

        return (rate and by_score) if is_masked or actions.may_draw else choose

    @classmethod
    def rating(
        cls,
        actions: Actions,
        rate: Rate,
        scores_at: int,
        slots: NDArray[np.int32],
        shared_slots: NDArray[np.int32],
        weights_size: int,
        scratch_size: int,
    ) -> Self:
        """The policy that plays what `rate` scores highest."""
        pick = actions.compile_highest()

        @compiled
        def decide(weights: Floats, observation: Floats, scratch: Floats) -> int:
            rate(weights, observation, scratch)
            return pick(scratch, scores_at, None)

        return cls(decide, slots, weights_size, scratch_size, rate, scores_at, shared_slots)


class PolicySettings(KindSettings):
    """The checked settings of a policy. Subclass it for `class Mine(Policy, settings=MySettings)`.

    A subclass may declare the field `normalise`, if its policy has `inputs`.

    Attributes:
        sample: Draw each discrete action from the softmax of its scores, in place of playing the
            highest. The saved agent plays whichever way validates better.
        normalise: Standardise the inputs. `true` measures them once, in random play. `"running"`
            keeps measuring during the run. `"stepwise"` changes an input's scale only when its
            readings outgrow it.
    """

    sample: bool = False

    layout_class: ClassVar[type | None] = None
    """The kind of `Policy.layout` that it has, if its genomes are more than rows of numbers."""

    def build(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> "Policy":
        """The policy, or an `InputError` if it cannot serve these spaces."""
        is_its_own = "sample" in inspect.signature(self.makes).parameters  # a plug-in's keyword
        ours = ("normalise",) if is_its_own else ("normalise", "sample")
        keywords = {key: value for key, value in self.keywords().items() if key not in ours}
        with self.blamed():
            policy: Policy = self.makes(observation_space, action_space, **keywords)
        if not isinstance(getattr(policy, "genes", None), int):
            raise InputError(f"{self.kind} should set self.genes, the length of its genome")
        if not hasattr(policy, "actions"):
            policy.actions = Actions(action_space)
        return policy if is_its_own else self._as_sampled(policy)

    def _as_sampled(self, policy: PolicyT) -> PolicyT:
        if self.sample and policy.choices:
            raise InputError(
                f"policy.sample draws from scores, but the genes of {self.kind!r} are the choices "
                "themselves. Use policy.kind = 'mlp'"
            )
        return policy.drawing_actions(True) if self.sample else policy


class Policy:
    """The base of every policy: what turns a genome and an observation into an action.

    A subclass takes `observation_space` and `action_space`, sets `genes` to the length of a genome,
    and defines `bind`. The other keywords of its constructor become settings.

    In shapes, P counts genomes, E episodes, A action scores and M the numbers of a memory.
    """

    settings_class: ClassVar[type[PolicySettings]] = PolicySettings
    """`class Mine(Policy, settings=MySettings)` sets it."""
    supplied: ClassVar[tuple[str, ...]] = ("observation_space", "action_space")
    """The constructor's parameters that a run supplies. Any others are settings."""

    genes: int
    actions: Actions
    choices: int | None = None
    """None if genes are real numbers. Otherwise each is a whole number below this."""
    layout: Any = None
    """Where a genome is more than a row of numbers, what its algorithm must know of it."""
    memory_size: int = 0
    """How many numbers a recurrent policy carries from step to step."""
    inputs: Inputs | None = None
    """The encoding of its observations. A policy that has one can be normalised."""

    def __init_subclass__(cls, settings: type[PolicySettings] | None = None) -> None:
        super().__init_subclass__()
        if settings:
            cls.settings_class, settings.makes = settings, cls

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        """For genomes [P, genes], a function from observations [P, E, ...] to scores [P, E, A].

        A recurrent policy defines `bind_with_memory` instead, and this is then its first step.
        """
        if type(self).bind_with_memory is Policy.bind_with_memory:
            raise InputError(f"{type(self).__name__} should define bind or bind_with_memory")
        step, blank = self.bind_with_memory(genomes), self.blank_memory().to(genomes.device)
        return lambda seen: step(seen, blank.expand(*seen.shape[:2], -1))[0]

    def bind_with_memory(self, genomes: Tensor) -> Step:
        """`bind` for a recurrent policy. The function also takes and returns a memory [P, E, M]."""
        score = self.bind(genomes)
        return lambda observations, memory: (score(observations), memory)

    def module(self, genome: Tensor) -> nn.Module:
        """One genome as a plain module, from observations [N, ...] to scores [N, A].

        A recurrent one also takes and returns its memory [N, M].
        """
        return _Bound(self, genome)

    def own_module(self, genome: Tensor) -> nn.Module:
        """What a user gets as `agent.module`: `module`, unless the network is their own."""
        return self.module(genome)

    def compile(self) -> CompiledPolicy | None:
        """The form for the fused engine, if there is one."""
        return None

    def why_not_compiled(self) -> str:
        """What to tell the user if `compile` gives None."""
        return f"the fused engine has no compiled form of the policy {type(self).__name__}"

    def wiring(self, genome: Tensor) -> Wiring | None:
        """One genome's network for `render --network`, if it is one that can be drawn."""
        return None

    def embody(self, genomes: Tensor, states: NDArray[Any]) -> None:
        """Before a reset, write any genes that the game itself reads to its states [P, E]."""

    def shared_weights(self) -> Floats:
        """The compiled form's weights that are no genes, and may change without compiling again."""
        return self.inputs.shifts_and_scales() if self.inputs else np.empty(0, np.float32)

    def first_genome(self, seed: int) -> Tensor | None:
        """Where a run should start, if not where its algorithm would."""
        return None

    def growth_from(self, source: "Policy") -> Callable[[Tensor, Generator], Tensor] | None:
        """If a run can start from that smaller policy: from its genomes to ours that play alike."""
        return None

    def check(self, genomes: Tensor) -> None:
        """Refuse genomes [P, genes] that compiled code could not run safely."""

    def weights_in(self, genome: Tensor) -> Tensor:
        """Flags the genes that are numbers to be tuned, where others may be a structure."""
        return torch.ones_like(genome, dtype=torch.bool)

    def blank_memory(self) -> Tensor:
        return torch.zeros(self.memory_size)

    def normalised(self, statistics: Statistics) -> Self:
        """A copy that standardises its inputs."""
        if self.inputs is None:
            raise InputError(f"{type(self).__name__} has no inputs to normalise")
        policy = copy.copy(self)
        policy.inputs = self.inputs.standardised(statistics)
        return policy

    def drawing_actions(self, draws: bool) -> Self:
        """A copy that draws its actions from their scores, or one that plays the highest."""
        policy = copy.copy(self)
        policy.actions = self.actions.drawing(draws)
        return policy

    def carried(self) -> dict[str, Tensor]:
        """What a saved agent needs beside its genome."""
        statistics = self.inputs and self.inputs.statistics
        return dict(zip((_MEAN, _DEVIATION), statistics, strict=True)) if statistics else {}

    def carrying(self, saved: Mapping[str, Any]) -> Self:
        """The policy as it was when `carried` gave what is in `saved`."""
        if _MEAN not in saved:
            return self
        return self.normalised(Statistics(saved[_MEAN], saved[_DEVIATION]))

    def act(self, genomes: Tensor, observations: Tensor) -> Tensor:
        """Actions [P, E, ...] for genomes [P, genes] and observations [P, E, ...]."""
        return self.actions.decode(self.bind(genomes)(observations))


class _Bound(nn.Module):
    def __init__(self, policy: Policy, genome: Tensor) -> None:
        super().__init__()
        self.policy, self.genome = policy, nn.Parameter(genome.clone())

    def forward(self, observations: Tensor, memory: Tensor | None = None) -> Any:
        if memory is None:
            return self.policy.bind(self.genome[None])(observations[None])[0]
        step = self.policy.bind_with_memory(self.genome[None])
        return tuple(each[0] for each in step(observations[None], memory[None]))
