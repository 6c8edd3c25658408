"""`evolution = "self_play"`: how such a run begins, and what its checkpoints open as."""

from typing import Any

from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import Algorithm
from neuroevo.engines import Compute
from neuroevo.engines.seated.probe import is_repeatable
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.playing.seated.contest import Strategy
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.problems.selfplay.problem import SeatedProblem
from neuroevo.problems.selfplay.rivalry import LeagueProblem
from neuroevo.problems.selfplay.settings import SelfPlaySettings
from neuroevo.problems.selfplay.side_by_side import SideBySide
from neuroevo.problems.selfplay.team import TeamProblem
from neuroevo.protocol.experiment import Findings
from neuroevo.protocol.snapshot import Snapshot
from neuroevo_envs.core.errors import InputError


class SelfPlayExperiment(SelfPlaySettings):
    @property
    def code(self) -> tuple[str, ...]:
        return *self.env.code, *self.policy.code, *self.algorithm.code

    @property
    def can_draw(self) -> bool:
        return self.env.can_draw

    def new_problem(self, compute: Compute) -> SeatedProblem:
        env, is_strict = self.env, self.strict_env
        if (
            isinstance(env, PettingZooTask)
            and is_strict
            and not is_repeatable(env.recipe, env.seating)
        ):
            raise InputError(
                f"{env.id} plays differently on the same seed, so scores could not be compared, "
                "nor a run repeated. Seed its generator in reset(seed=...), or set "
                "strict_env = false"
            )
        return (LeagueProblem if len(self.sides) > 1 else TeamProblem)(self, compute)

    def weight_counts(self) -> tuple[int, int]:
        return self.lineup.genes, 0

    def new_algorithm(self, device: str = "cpu") -> Algorithm[Any]:
        seed = self.seed
        parts = [
            self.algorithm_for(policy, seeds.derive(seed, "role", role) if role else seed, device)
            for role, policy in enumerate(self.lineup.policies)
        ]
        return SideBySide(parts) if len(parts) > 1 else parts[0]

    def open(self, snapshot: Snapshot, compute: Compute) -> SeatedAgent:
        lineup, games = self.lineup.carrying(snapshot), self.validation.fresh_episodes
        strategy = Strategy(self.env, lineup, Mixture.of(snapshot), self.policy_meaning)
        return SeatedAgent(strategy, self.sides, compute, verdict_episodes=games)

    def weights_of(self, champion: Snapshot) -> Tensor:
        genome: Tensor = champion["genome"][self.lineup.spans[0]]
        return genome[self.lineup.policies[0].weights_in(genome)]

    def introduction(self) -> list[str]:
        names = self.seating.names
        teams = [_listed([names[seat] for seat in side]) for side in self.sides]
        limit = None if self.env.game else self.env.table().get("max_episode_steps")
        said = super().introduction()
        if limit:
            said.append(f"A game ends after {limit:,} steps at most.")
        if len(teams) == 1:
            return [*said, "All agents play as one team. If some are rivals, set seats.teams."]
        shown = " against ".join(teams) if len(teams) <= 6 else f"{len(teams)} of them"
        return [
            *said,
            f"The sides are rivals: {shown}. To change that, set seats.teams.",
            "Champions play each other to decide the best. Its validated score is against a random "
            "player.",
        ]

    def findings(self, state: Snapshot) -> Findings:
        if (shares := state.get("league.shares")) is None:
            return Findings({}, [])
        mixed = int(shares.count_nonzero()) if self.at(state["generation"]).league.mixed else 1
        sentence = "It is a mixture of champions, and draws one for each game."
        return Findings({"league": len(shares), "mixture": mixed}, [sentence] * (mixed > 1))


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
