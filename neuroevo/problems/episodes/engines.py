"""The engines of a run's envs, and what they have found out about those envs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from neuroevo.engines import Compute, Engine, Episodes, Matches, Task, make_engine
from neuroevo.engines.matches import FAILED, LAST
from neuroevo.engines.ranks import play_shared
from neuroevo.engines.shortcuts.engine import CheckedEngine
from neuroevo.policies import Policy
from neuroevo.problems.episodes import reading
from neuroevo.problems.episodes.calling import WantedError
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.protocol.snapshot import Snapshot
from neuroevo_envs.core.errors import InputError


class Engines:
    """Each is made when its env is first played."""

    def __init__(self, settings: EpisodeSettings, compute: Compute) -> None:
        self._settings, self._compute = settings, compute
        self._open: dict[Task, Engine] = {}
        self._checked: dict[str, CheckedEngine] = {}
        self._states: Snapshot = {}
        """By the env's label, for those that are not open."""
        self.wanted: list[str] = []
        """The results that the user's functions have asked for, beyond the usual ones."""

    def of(self, task: Task, policy: Policy) -> Engine:
        if task not in self._open:
            engine = make_engine(reading.reading(task, self.wanted), policy, self._compute)
            self._open[task] = engine
            if isinstance(engine, CheckedEngine):
                self._checked[label := self._settings.label_of(task)] = engine
                if label in self._states:
                    engine.restore(self._states[label])
        return self._open[task]

    def play(self, task: Task, matches: Matches, exact: bool) -> Episodes:
        episodes = play_shared(self.of(task, matches.policy), matches, exact=exact)
        is_hopeless = FAILED in episodes and not exact and bool(episodes[FAILED].all())
        if is_hopeless and not task.terms.survives_errors:
            raise InputError(
                "the policy gave NaN as a score in every episode of a generation. Look for a log, "
                "a root or a division that its inputs can break"
            )
        return episodes

    @property
    def revisions(self) -> int:
        """It changes when scores from before may no longer hold."""
        return sum(each.revisions for each in self._checked.values())

    def guarding(self, function: FitnessFunction | None) -> FitnessFunction | None:
        """`function`, which raises `WantedError` if it asks a twin's results for `info`."""
        if function and any(each.task.compiled for each in self._checked.values()):
            return lambda results: function(_WithoutInfo(results))
        return function

    def read(self, key: str) -> None:
        """Have the results include `key` from now on."""
        if key.startswith("info."):
            for engine in self._checked.values():
                engine.change_to(engine.task.reading([key]))
            return
        if key in self.wanted:  # or else the run would ask for ever
            raise WantedError(key)
        reading.check_in_play(self._settings.env, {key} - {LAST})
        self.wanted = [*self.wanted, key]
        self.close()

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """For play that must leave no mark on which episodes are checked later."""
        before = self.state()
        yield
        for label, engine in self._checked.items():
            engine.restore_budget(before.get(label))

    def state(self) -> Snapshot:
        played = {label: each for label, each in self._checked.items() if each.has_played}
        return self._states | {label: each.state() for label, each in played.items()}

    def restore(self, states: Snapshot) -> None:
        self._states = dict(states)
        for label in self._checked.keys() & states.keys():
            self._checked[label].restore(states[label])

    def close(self, keeping: Collection[Task] = ()) -> None:
        self._states = self.state()
        for task in self._open.keys() - keeping:
            self._checked.pop(self._settings.label_of(task), None)
            self._open.pop(task).close()


class _WithoutInfo(dict[str, Tensor]):
    def __init__(self, results: Episodes) -> None:
        super().__init__(results)
        self._results = results

    def __missing__(self, name: str) -> Tensor:
        return self._results[self._checked(name)]

    def __contains__(self, name: object) -> bool:
        return self._checked(name) in self._results

    def get(self, name: str, default: Any = None) -> Any:
        return self._results.get(self._checked(name), default)

    @staticmethod
    def _checked(name: Any) -> Any:
        if str(name).startswith("info."):
            raise WantedError(name)
        return name
