"""The engine of a foreign env: the fastest one that has not been seen to play it wrongly."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, get_args

import torch
from numpy.typing import NDArray

from neuroevo.engines import ranks
from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Deal, Engine
from neuroevo.engines.matches import Episodes, Matches, steps_in
from neuroevo.engines.shortcuts.budget import Budget
from neuroevo.engines.shortcuts.endless import Lengths
from neuroevo.engines.shortcuts.referee import CAUSES, Referee, UnrepeatableError
from neuroevo.engines.stepped.engine import TorchEngine
from neuroevo.engines.stepped.rollouts import Rollouts
from neuroevo.engines.stepped.traces import Trace
from neuroevo.engines.stepped.workers import Ask, Objection
from neuroevo.engines.task import Shortcut, Task
from neuroevo.policies import Policy
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.foreign.fingerprint import differences, is_within
from neuroevo_envs.twins import DiffersError

_SHORTCUTS: tuple[Shortcut, ...] = get_args(Shortcut)
_VERDICT = "verdict"
"""A result by which ranks tell each other of a fault: its shortcut's place, counted from 1."""
_UNREPEATABLE = len(_SHORTCUTS) + 1
_INSTEAD: dict[Shortcut, str] = {
    "vector env": "is played without its vector env",
    "reuse": "gets a new instance for each episode",
    "interleaving": "is played one episode at a time",
}
"""The loss of a twin is told along with the choice of engine."""


class CheckedEngine(Engine):
    """`fastest` makes the engine that plays, and makes it anew whenever a shortcut is dropped."""

    def __init__(
        self,
        task: Task,
        policy: Policy,
        compute: Compute,
        fastest: Callable[[Task, Policy, Compute, Objection], Engine],
    ) -> None:
        super().__init__(task, policy, compute)
        self._fastest, self._budget, self._lengths = fastest, Budget(), Lengths()
        self.revisions = 0
        """How often it has found that earlier scores may not hold."""
        self._is_repeatable = True
        self._restless: set[str] = set()
        """The names in the env's fingerprint that its own play changes."""
        self._begin(task)

    def play_dealt(self, matches: Matches, deal: Deal, *, exact: bool = True) -> Episodes:
        self._notice_changes()
        play = partial(self._play_checked, deal=deal, exact=exact)
        if self.task.has_default_limit:
            was_endless = self._lengths.longest is not None
            episodes = self._lengths.play(self.task, play, matches, not exact)
            self.revisions += (self._lengths.longest is not None) != was_endless
        else:
            episodes = play(matches)
        if not self.task.compiled:
            self._restless.update(self._changes())
        return episodes

    def change_to(self, task: Task) -> None:
        """Go on with the same env, on other terms."""
        before, self.task = self.task, task
        self._referee.task = self._referee.task.played(info=task.terms.info)
        if task.terms.dropped != before.terms.dropped:
            self.revisions += 1
            self._engine.close()
            self._take_fastest(before)

    @property
    def has_played(self) -> bool:
        return self._budget.calls > 0

    def state(self) -> dict[str, Any]:
        """What it has found out about the env, as plain values, for a run to resume exactly."""
        dropped = {name: cause for name, cause in self.task.terms.dropped.items() if cause}
        findings = {"dropped": dropped, "is_repeatable": self._is_repeatable}
        return findings | {"budget": dict(vars(self._budget)), "lengths": dict(vars(self._lengths))}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.restore_budget(state)
        self._lengths = Lengths(**state["lengths"])
        self._is_repeatable &= state["is_repeatable"]
        task = self.task.played(dropped={**state["dropped"], **self.task.terms.dropped})
        self.change_to(task if self._is_repeatable else task.without(*_SHORTCUTS))

    def restore_budget(self, state: Mapping[str, Any] | None) -> None:
        self._budget = Budget(**state["budget"]) if state else Budget()

    def close(self) -> None:
        self._engine.close()
        self._referee.close()

    def _play(self, matches: Matches) -> Episodes:
        return self.play_dealt(matches, _all_here)

    def _play_inexactly(self, matches: Matches) -> Episodes:
        return self.play_dealt(matches, _all_here, exact=False)

    def _record(self, matches: Matches) -> NDArray[Any]:
        return self._engine._record(matches)

    def _begin(self, before: Task) -> None:
        self._referee = Referee(self.task)
        try:
            self._fingerprint = self._referee.fingerprint()
            self.task = self._referee.without_false_stand_ins(self.task)
            if not self.task.twin:  # or else the env is known well enough
                self._check_first()
            self._take_fastest(before)
            self._restless.update(self._changes())
        except BaseException:
            self._referee.close()
            raise

    def _check_first(self) -> None:
        try:
            while self._is_repeatable and (fault := self._referee.first_fault(self.task)):
                self.task = self.task.without(fault, cause=CAUSES[fault])
        except UnrepeatableError:
            if self.task.terms.strict:
                raise
            self.task, self._is_repeatable = self.task.without(*_SHORTCUTS), False

    def _take_fastest(self, before: Task) -> None:
        self._engine = self._fastest(self.task, self.policy, self.compute, self._objection)
        self.name = self._engine.name
        for shortcut, cause in self.task.terms.dropped.items():
            if cause and before.allows(shortcut) and shortcut in _INSTEAD:
                warnings.warn(f"{self.task.id} {_INSTEAD[shortcut]}, since {cause}", stacklevel=1)

    def _play_checked(self, matches: Matches, deal: Deal, exact: bool) -> Episodes:
        """Play until no check finds a fault. Each fault costs a shortcut, so this ends."""
        while stand_in := self._stand_in(exact):
            try:
                return self._play_stand_in(stand_in, matches, deal)
            except DiffersError as error:
                self.change_to(self.task.without(stand_in, cause=str(error)))
        watched = self._budget.watched(matches.seeds) if self._is_repeatable else None
        while True:
            episodes = deal(self._play_watched, matches._replace(watched=watched))
            verdicts = episodes.pop(_VERDICT, None)
            if verdicts is None:
                break
            if (verdict := int(verdicts.nan_to_num().max())) == _UNREPEATABLE:
                watched, self._is_repeatable = None, False
                self.change_to(self.task.without(*_SHORTCUTS))
            else:
                fault = _SHORTCUTS[verdict - 1]
                self.change_to(self.task.without(fault, cause=CAUSES[fault]))
        steps = episodes["steps"].cpu()
        self._budget.note(
            "env", float(steps.sum()), [] if watched is None else steps[watched].tolist()
        )
        return episodes

    def _stand_in(self, exact: bool) -> Shortcut | None:
        if self.task.twin:
            return "twin"
        return "vector env" if self.task.has_foreign_vector_env and not exact else None

    def _play_stand_in(self, stand_in: Shortcut, matches: Matches, deal: Deal) -> Episodes:
        """Every rank has all the results, and so makes the same checks."""
        is_twin = stand_in == "twin"  # a vector env's games depend on how the batch is cut
        play = partial(self._engine.play_matches, exact=is_twin)
        episodes = deal(play, matches) if is_twin else play(matches)
        checked = []
        for at in self._budget.picked(matches.seeds, episodes, self.task.max_episode_steps):
            match, episode = divmod(at, matches.seeds.shape[1])
            one = matches.part(slice(match, match + 1), slice(episode, episode + 1))
            actions = self._engine._record(one._replace(measure=False))
            trace = Trace(int(one.seeds), None, [], list(actions))
            if cause := self._referee.objection_to(stand_in, trace):
                raise DiffersError(cause)
            checked.append(float(len(actions)))
            self._restless.update(self._changes())
        played = self.name if self.task.compiled else "stand-in"
        self._budget.note(played, steps_in(episodes), checked)
        return episodes

    def _play_watched(self, matches: Matches) -> Episodes:
        engine = self._engine
        assert isinstance(engine, TorchEngine)
        episodes = engine.play_matches(matches)
        if all(map(self._referee.follows, engine.traces)):
            return episodes
        if engine.workers.question_again():
            return self._play_watched(matches)
        try:
            verdict = _SHORTCUTS.index(self._referee.culprit(self.task)) + 1
        except UnrepeatableError:
            if self.task.terms.strict:
                raise
            verdict = _UNREPEATABLE
        return episodes | {_VERDICT: torch.full_like(episodes["steps"], verdict)}

    def _objection(self, ask: Ask) -> str | None:
        """Why a worker's env is not the one in this process."""
        trace = self._referee.trace
        follows, theirs = ask(_report, trace)
        ours = self._fingerprint.values
        for name in differences(ours, theirs):
            if name in ours and name in theirs and not is_within(name, self._restless):
                return f"a worker process would have another {name}"
        is_at_fault = not follows and self._referee.follows(trace)
        return "it plays differently in a worker process" if is_at_fault else None

    def _notice_changes(self) -> None:
        """A callback may have changed the env. No copy from before can then be trusted."""
        changed = [name for name in self._changes() if not is_within(name, self._restless)]
        if not changed:
            return
        if ranks.count() > 1:
            raise InputError(
                f"{changed[0]} has changed on this rank, so the ranks would play different envs. "
                "Callbacks run on rank 0 alone: change the env with stages instead"
            )
        self.close()
        self.revisions += 1
        before, cause = self.task, f"{changed[0]} has changed"
        if before.twin:
            self.task = self.task.without("twin", cause=cause)
        if before.has_foreign_vector_env:
            self.task = self.task.without("vector env", cause=cause)
        self._begin(before)

    def _changes(self) -> list[str]:
        """The names whose values have changed since the last call."""
        if (before := self._fingerprint).is_current():
            return []
        self._fingerprint = self._referee.fingerprint()
        return differences(before.values, self._fingerprint.values)


def _all_here(play: Callable[[Matches], Episodes], matches: Matches) -> Episodes:
    return play(matches)


def _report(rollouts: Rollouts, trace: Trace) -> tuple[bool, dict[str, Any]]:
    """In a worker: whether the plain way plays a trace alike there, and the env's fingerprint."""
    with closing(Referee(rollouts.task)) as referee:
        return referee.follows(trace), referee.fingerprint().values
