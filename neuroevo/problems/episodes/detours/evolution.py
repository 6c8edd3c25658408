"""The generation loop, with detours whenever the leading search stalls.

A detour has two parts. First *scouts*, a novelty search, look for new behaviour. Then a
*challenger* starts from their fittest genome, if that beats the leader's, or else from scratch. It
takes the lead once it is fitter, and is dropped once it cannot catch up. After each detour that
fails, the leader gets a longer turn, so a search that is merely slow keeps most of the steps.
"""

import math
from dataclasses import dataclass

from neuroevo.algorithms import AlgorithmSettings
from neuroevo.asktell.loop import AskTell
from neuroevo.problems.episodes.detours import searches, trend
from neuroevo.problems.episodes.detours.searches import SCOUTS, Search
from neuroevo.problems.episodes.detours.trend import Trend
from neuroevo.problems.episodes.problem import EpisodeProblem
from neuroevo.problems.episodes.stalls import Stalls
from neuroevo.protocol.evolution import Report
from neuroevo.protocol.snapshot import Snapshot, prefixed, under


@dataclass
class Detours:
    """What the run's detours have come to."""

    searches: int = 1
    """How many have been started, without the scouts."""
    failures: int = 0
    """Since the lead last changed."""
    began: int = 0
    """The run's steps when the last detour began."""
    next_from: int = 0
    """The run's steps before which the leader is left in peace."""
    scouting_ends: int = 0
    """The generation."""
    record: float | None = None
    """The fitness that a scout must beat."""
    has_find: bool = False
    events: tuple[str, ...] = ()


class WithDetours(AskTell):
    problem: EpisodeProblem

    def __init__(self, problem: EpisodeProblem) -> None:
        self._settings, self._device = problem.settings, problem.compute.device
        self._first_context = problem.context()
        self._playing = self._leader = self._new_search(1)
        self._scouts: Search | None = None
        self._detours = Detours()
        self._last_champion: Snapshot | None = None
        """Set if the search that played the last generation has made way for another."""
        super().__init__(self._leader.algorithm, problem, self._algorithm_settings)

    def advance(self, at_most: int) -> Report:
        now, before = (self._settings.at(self.generation - ago) for ago in (0, 1))
        if now is not before and (
            now.fitness.meaning != before.fitness.meaning or now.stalls != before.stalls
        ):
            self._forget()
        self._last_champion, playing = None, self._playing
        report = super().advance(1)
        playing.history = trend.extended(playing.history, self._fitness)
        report.metrics["search"] = playing.number
        if now.stalls.enabled:
            if playing is self._leader:
                self._judge_leader(now.stalls, report)
            elif playing is self._scouts:
                self._judge_scouts(now.stalls, report)
            else:
                self._judge_challenger(now.stalls)
        return report

    def _judge_leader(self, stalls: Stalls, report: Report) -> None:
        leader, detours = self._leader, self._detours
        explores = stalls.explore and searches.can_scout(self._settings)
        is_early = self.env_steps < max(detours.next_from, stalls.after_steps)
        if is_early or len(leader.history) < stalls.patience or not (explores or stalls.restart):
            return
        own = Trend.of(leader.history, stalls)
        if own.has_stalled and not self._is_solved(stalls):
            self._validate(report)
            self._note(f"search {leader.number} has levelled off at a fitness of {own.level:,.4g}")
            self._begin_detour(stalls)

    def _is_solved(self, stalls: Stalls) -> bool:
        return stalls.solved_score is not None and self.problem.best_score >= stalls.solved_score

    def _begin_detour(self, stalls: Stalls) -> None:
        detours = self._detours
        detours.began, detours.has_find = self.env_steps, False
        if not (stalls.explore and searches.can_scout(self._settings)):
            self._challenge()
            return
        own = Trend.of(self._leader.history, stalls)
        earlier = -math.inf if detours.record is None else detours.record
        detours.record = max(own.peak + own.negligible, earlier)
        detours.scouting_ends = self.generation + stalls.patience * (1 + detours.failures)
        self._scouts = self._scouts or self._new_search(SCOUTS)
        self._note("a novelty search looks for new behaviour")
        self._hand_to(self._scouts)

    def _judge_scouts(self, stalls: Stalls, report: Report) -> None:
        detours = self._detours
        assert detours.record is not None
        if (highest := float(self._fitness.nan_to_num(-math.inf).max())) > detours.record:
            margin = Trend.of(self._leader.history, stalls).negligible
            detours.record, detours.has_find = highest + margin, True
            detours.scouting_ends = max(detours.scouting_ends, self.generation + stalls.patience)
        if self.generation < detours.scouting_ends:
            return
        if detours.has_find:
            self._validate(report)
        if detours.has_find or stalls.restart:
            self._challenge()
        else:
            self._note("novelty search found no fitter genome")
            self._end_detour(stalls)

    def _challenge(self) -> None:
        self._detours.searches += 1
        challenger = self._new_search(number := self._detours.searches)
        if self._detours.has_find:
            challenger.context = self.problem.context()
            challenger.algorithm.start_from(self.algorithm.champions(1))
            self._note(f"novelty search found a fitter genome, and search {number} starts there")
        else:
            first = self.problem.policy.first_genome(searches.seed_of(number, self._settings))
            if first is not None:
                challenger.algorithm.start_from(first[None])
            self._note(f"search {number} starts from scratch")
        self._hand_to(challenger)

    def _judge_challenger(self, stalls: Stalls) -> None:
        challenger = self._playing
        if len(challenger.history) < stalls.patience:
            return
        own, leaders = (Trend.of(s.history, stalls) for s in (challenger, self._leader))
        if own.is_ahead_of(leaders):
            self._leader, self._detours.failures = challenger, 0
            self._note(
                f"search {challenger.number} takes the lead, at a fitness of {own.level:,.4g}"
            )
        elif own.has_stalled or not own.may_reach(leaders):
            self._note(f"search {challenger.number} is dropped, at a fitness of {own.level:,.4g}")
            self._end_detour(stalls)

    def _end_detour(self, stalls: Stalls) -> None:
        """The leader's turn is as long as the detour, times the failures before this one."""
        detours = self._detours
        turn = (self.env_steps - detours.began) * detours.failures
        detours.failures += 1
        if turn or self._is_solved(stalls):
            detours.next_from = self.env_steps + turn
            self._note(f"search {self._leader.number} goes on")
            self._hand_to(self._leader)
        else:
            self._begin_detour(stalls)

    def _forget(self) -> None:
        """Earlier fitness no longer compares, so the leader goes on, and is judged anew."""
        if self._playing is not self._leader:
            self._note(f"search {self._leader.number} goes on, since the run has changed")
            self._hand_to(self._leader)
        self._leader.history, self._scouts = trend.no_history(), None
        self._detours = Detours(self._detours.searches, events=self._detours.events)

    def _hand_to(self, search: Search) -> None:
        if self._last_champion is None and self.algorithm.generation:
            self._last_champion = super().champion()
        self._playing.context = self.problem.context()
        self._take_up(search)

    def _take_up(self, search: Search) -> None:
        self._playing, self.algorithm = search, search.algorithm
        self.problem.take_up(search.context, is_scouting=search.number == SCOUTS)

    def _validate(self, report: Report) -> None:
        """A search that makes way competes for the run's best first, even if that is not due."""
        report.best = super().conclude() or report.best
        report.metrics["best_score"], self.env_steps = self.problem.best_score, self.problem.steps

    def _note(self, event: str) -> None:
        self._detours.events += (f"Generation {self.generation:,}: {event}.",)

    def _new_search(self, number: int) -> Search:
        algorithm = searches.new_algorithm(number, self._settings, self._device)
        return Search(number, algorithm, self._first_context)

    def _algorithm_settings(self, generation: int) -> AlgorithmSettings:
        is_scouting = self._playing is self._scouts
        return self.algorithm.settings if is_scouting else self._settings.algorithm_at(generation)

    def champion(self) -> Snapshot:
        return self._last_champion or super().champion()

    def conclude(self) -> Snapshot | None:
        return super().conclude() if self.algorithm.generation else None

    def rescore(self, best: Snapshot) -> Snapshot:
        if (rescored := super().rescore(best)) is not best:
            self._forget()
            self.algorithm.forget_fitness()
        return rescored

    def state(self) -> Snapshot:
        """The leader stands where a plain run has its one search, so other code reads it there."""
        leader, playing, state = self._leader, self._playing, super().state()
        own = vars(self._detours) | {"playing": playing.number, "leader": leader.number}
        own["history"] = leader.history
        if playing is not leader:
            playing.context = self.problem.context()
            state = {k: v for k, v in state.items() if not k.startswith("algorithm.")}
            state |= leader.context | prefixed("algorithm", leader.algorithm.state())
        if self._scouts:
            own |= prefixed("scouts", self._scouts.state())
        if playing is not leader and playing is not self._scouts:
            own |= prefixed("challenger", playing.state())
        return state | prefixed("stalls", own)

    def restore(self, state: Snapshot) -> None:
        """A run may have been saved before any stage asked for detours."""
        own = under("stalls", state)
        self._leader = self._playing = self._new_search(own.get("leader", 1))
        self.algorithm, self._last_champion = self._leader.algorithm, None
        super().restore(state)
        self._leader.context = self.problem.context()
        self._leader.history = own.get("history", trend.no_history())
        self._detours = Detours(**{k: own[k] for k in vars(Detours()) if k in own})
        self._detours.events = tuple(self._detours.events)
        self._scouts, challenger = (self._restored(under(k, own)) for k in ("scouts", "challenger"))
        if own.get("playing") == SCOUTS and self._scouts:
            self._take_up(self._scouts)
        elif challenger:
            self._take_up(challenger)

    def _restored(self, state: Snapshot) -> Search | None:
        if not state:
            return None
        search = self._new_search(state["number"])
        search.restore(state)
        return search
