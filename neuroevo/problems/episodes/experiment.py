"""`evolution = "ask_tell"`: how a run in one env begins, and what its checkpoints open as."""

from pkgutil import resolve_name
from typing import Any, cast

from torch import Tensor

from neuroevo.algorithms import Algorithm
from neuroevo.asktell.loop import AskTell
from neuroevo.engines import Compute
from neuroevo.engines.probe.traits import check_readable
from neuroevo.playing.agent import Agent
from neuroevo.playing.evaluation import Evaluation
from neuroevo.problems.episodes import diagnosis, reading
from neuroevo.problems.episodes.detours import WithDetours, events_in, summary_of
from neuroevo.problems.episodes.problem import EpisodeProblem
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.problems.episodes.validation import policy_of
from neuroevo.protocol import world
from neuroevo.protocol.experiment import Findings, History
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.text.words import amount
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import unmarked

_IN_ONE_ENV: dict[str, Any] = {
    "stages": [],
    "fitness": {"env": None, "plus": []},
    "validation": {"env": None, "plus": []},
}


class EpisodeExperiment(EpisodeSettings):
    @property
    def code(self) -> tuple[str, ...]:
        describe = filter(None, [self.fitness.describe])
        return *self.env.code, *self.policy.code, *self.algorithm.code, *describe

    def import_code(self, *, only_to_open: bool = False) -> None:
        if self.fitness.describe and not only_to_open:
            import_named(self.fitness.describe)

    @property
    def can_draw(self) -> bool:
        return self.env.can_draw

    def begin(self, compute: Compute) -> AskTell:
        stages = (self, *(self.at(stage["from_generation"]) for stage in self.stages))
        if any(each.stalls.enabled for each in stages):
            return WithDetours(self.new_problem(compute))
        return super().begin(compute)

    def new_problem(self, compute: Compute) -> EpisodeProblem:
        self._probe_env()
        return EpisodeProblem(self, compute)

    def weight_counts(self) -> tuple[int, int]:
        policy = self.built_policy
        return policy.genes, sum(each.numel() for each in policy.carried().values())

    def new_algorithm(self, device: str = "cpu") -> Algorithm[Any]:
        return self.algorithm_for(self.built_policy, self.seed, device)

    def open(self, snapshot: Snapshot, compute: Compute) -> Agent:
        own = world.installed().agents.get(self.env.id) if self.env.game else None
        agent: type[Agent] = resolve_name(own) if own else Agent
        policy, games = policy_of(snapshot, self.built_policy), self.validation.fresh_episodes
        return agent(self.task, policy, snapshot["genome"], compute, verdict_episodes=games)

    def evaluate_in_other_envs(self, snapshot: Snapshot, compute: Compute) -> dict[str, Evaluation]:
        stages = (self, *(self.at(stage["from_generation"]) for stage in self.stages))
        tasks = dict.fromkeys(t for s in stages for t in (*s.training_envs, *s.validation_envs))
        found = {}
        for task in filter(self.task.__ne__, tasks):
            there = self.with_changes(_IN_ONE_ENV | {"env": task.table()})
            agent = cast(Agent, there.open(snapshot, compute))
            found[self.label_of(task)] = agent.evaluate(self.validation.fresh_episodes)
        return found

    def members(self, state: Snapshot) -> list[Snapshot]:
        keeps_any = self.algorithm.makes.members is not Algorithm.members
        if not keeps_any or (members := self.algorithm_in(state).members()) is None:
            return []
        labels = self.at(state["generation"]).fitness.labels
        carried = self.built_policy.carrying(state).carried()
        figures = {labels.get(name, name): v.tolist() for name, v in members.figures.items()}
        return [
            {"genome": genome, "figures": {k: v[index] for k, v in figures.items()}} | carried
            for index, genome in enumerate(members.genomes)
        ]

    def population(self, state: Snapshot) -> Snapshot:
        algorithm = self.algorithm_in(state)
        algorithm.settings = self.at(state["generation"]).algorithm
        return {"population": algorithm.ask()} | self.built_policy.carrying(state).carried()

    def events(self, state: Snapshot) -> list[str]:
        return events_in(state)

    def findings(self, state: Snapshot) -> Findings:
        figures, sentences = super().findings(state)
        return Findings(figures, [*sentences, *summary_of(state)])

    def diagnosis(self, state: Snapshot, history: History, compute: Compute) -> str | None:
        """A run that starts from an agent may well have nothing left to learn."""
        if self.start or not diagnosis.has_learned_nothing(history):
            return None
        now, algorithm = self.at(state["generation"] - 1), self.algorithm_in(state)
        algorithm.settings = now.algorithm
        return diagnosis.explanation(now, history, state, algorithm.ask_lazily(), compute)

    def weights_of(self, champion: Snapshot) -> Tensor:
        genome: Tensor = champion["genome"]
        return genome[self.built_policy.weights_in(genome)]

    def introduction(self) -> list[str]:
        fitness, validation, sentences = self.fitness, self.validation, super().introduction()
        genes = amount(self.built_policy.genes, "gene")
        sentences.append(f"The policy is {unmarked(self.policy.kind)}, with {genes}.")
        if not (self.env.is_compiled or self.env.has_default_limit):
            sentences.append(f"An episode ends after {self.env.max_episode_steps:,} steps at most.")
        if validation.by_fitness or fitness.name != "the score":
            measure = "fitness" if validation.by_fitness else validation.formula or "game score"
            sentences.append(
                f"Fitness is {fitness.name}. The saved agent is the one with the highest {measure} "
                "on the validation games."
            )
        return sentences

    def _probe_env(self) -> None:
        """Refuse what a few steps show to be wrong, before any generation is played."""
        if self.task.compiled:
            return
        if self.strict_env:
            check_readable(self.task.recipe, self.task.observation_space, self.task.traits)
        staged = (self.at(stage["from_generation"]) for stage in self.stages)
        formulas = [each for settings in (self, *staged) for each in settings.formulas]
        reading.check_in_play(self.env, formulas)
