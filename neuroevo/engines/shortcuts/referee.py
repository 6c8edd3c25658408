"""Finding which shortcut, if any, made an episode differ from the plain one."""

from contextlib import closing
from typing import Any

import numpy as np

from neuroevo.engines.probe.random_play import MAX_FAILURES
from neuroevo.engines.probe.traits import SEED
from neuroevo.engines.shortcuts import plain
from neuroevo.engines.stepped.drivers import Driver, GameDriver
from neuroevo.engines.stepped.foreign_drivers import LocomotionDriver, VectorEnvDriver
from neuroevo.engines.stepped.single_envs import SingleEnvDriver
from neuroevo.engines.stepped.traces import Trace
from neuroevo.engines.task import Shortcut, Task
from neuroevo_envs.core.errors import InputError, UsersCodeError, describe
from neuroevo_envs.foreign.fingerprint import Fingerprint
from neuroevo_envs.foreign.recipe import creator_of, layers_of

CAUSES: dict[Shortcut, str] = {
    "twin": "the env plays differently",
    "vector env": "the env plays differently",
    "reuse": "a used instance plays differently from a new one",
    "interleaving": "its instances share state",
}

_FIRST_STEPS = 30
_RIVALS, _TRIES_FOR_LEFTOVERS = 8, 4
_OPENINGS, _OPENING_STEPS = 100, 4


class UnrepeatableError(InputError):
    """Even played the plain way, the env's episodes do not follow from their seeds and actions."""


class Referee:
    """Its last instance stays open, since closing one may shut down what the others use."""

    def __init__(self, task: Task) -> None:
        self.task, self._plain = task, plain.plain_driver(task)
        self._stand_ins: dict[Shortcut, Driver] = {}
        for seed in range(SEED, SEED + MAX_FAILURES):
            if not (trace := plain.at_random(task, self._plain, [seed], _FIRST_STEPS)).has_failed:
                break
        self.trace = trace
        """An episode as the plain way plays it: the longest so far, or the last to differ."""
        self._classes = [type(each) for env in self._plain.envs for each in layers_of(env)]

    def fingerprint(self) -> Fingerprint:
        recipe = self.task.recipe
        roots = creator_of(recipe.source), *(each.wrap for each in recipe.wrappers), *self._classes
        return Fingerprint((getattr(each, "__name__", "the factory"), each) for each in roots)

    def without_false_stand_ins(self, task: Task) -> Task:
        """A first check, on random play. It finds the same wherever a run is taken up."""
        if task.twin and (cause := self.objection_to("twin", self.trace)):
            task = task.without("twin", cause=cause)
        if task.has_foreign_vector_env and (cause := self.objection_to("vector env", self.trace)):
            # Many take other keywords or give other spaces, and so never claimed to be the same.
            task = task.without("vector env", cause=cause * (cause == CAUSES["vector env"]))
        return task

    def objection_to(self, stand_in: Shortcut, trace: Trace) -> str | None:
        """Why a twin or a vector env cannot stand in, if the trace's actions show that."""
        try:
            if stand_in not in self._stand_ins:
                self._stand_ins[stand_in] = self._driver_of(stand_in)
            is_alike = plain.stands_in(self.task, self._stand_ins[stand_in], self._plain, trace)
        except Exception as error:  # if that is the env's own, the env will raise it again
            return f"it failed ({describe(error):.200})"
        return None if is_alike else CAUSES[stand_in]

    def first_fault(self, task: Task) -> Shortcut | None:
        """The same first check, of instances that are used and that take turns."""
        with closing(SingleEnvDriver(task.played(dropped={}))) as driver:
            plain.at_random(task, driver, [SEED + 1], _FIRST_STEPS)
            if not plain.agree(self.trace, plain.replayed(task, driver, self.trace)):
                self._check_repeatable()
                self._check_wrappers()
                if task.allows("reuse"):
                    return "reuse"
            elif task.allows("reuse") and self._remembers(driver):
                return "reuse"
        return "interleaving" if task.allows("interleaving") and self._mingles(1) else None

    def follows(self, trace: Trace) -> bool:
        """Whether the plain way plays it so, in this process."""
        true = plain.replayed(self.task, self._plain, trace)
        is_alike = plain.agree(trace, true)
        if not is_alike or len(true.actions) > len(self.trace.actions):
            self.trace = true
        return is_alike

    def culprit(self, task: Task) -> Shortcut:
        """Which of the shortcuts that `task` allows has spoiled the trace that did not follow."""
        self._check_repeatable()
        if task.allows("interleaving") and (not task.allows("reuse") or self._mingles(_RIVALS)):
            return "interleaving"
        if not task.allows("reuse"):
            raise self._unrepeatable()
        self._check_wrappers()
        return "reuse"

    def close(self) -> None:
        for driver in (self._plain, *self._stand_ins.values()):
            driver.close()

    def _driver_of(self, stand_in: Shortcut) -> Driver:
        if stand_in == "vector env":
            return VectorEnvDriver(self.task)
        compiled = self.task.compiled
        return GameDriver(compiled) if compiled else LocomotionDriver(self.task, 1)

    def _check_repeatable(self) -> None:
        if not self.follows(self.trace):
            raise self._unrepeatable()

    def _unrepeatable(self) -> UnrepeatableError:
        return UnrepeatableError(
            f"new instances of {self.task.id} play differently on the same seed and actions, so no "
            "score could be repeated. Call super().reset(seed=seed), draw random numbers from "
            "self.np_random, and share no state between instances. To go on as it is, one episode "
            "at a time, set strict_env = false"
        )

    def _mingles(self, rivals: int) -> bool:
        """Whether random play in another instance changes the trace, in so many tries."""
        with closing(SingleEnvDriver(self.task.played(dropped={}).without("reuse"))) as driver:
            seeds = range(SEED + 1, SEED + 1 + rivals)
            tries = (plain.replayed(self.task, driver, self.trace, seed) for seed in seeds)
            try:
                return not all(plain.agree(self.trace, each) for each in tries)
            except UsersCodeError:  # as when only one instance can be open
                return True

    def _remembers(self, used: SingleEnvDriver) -> bool:
        """What a reset leaves behind may show only rarely, as a sticky last action does."""
        new = _flags_after_reset(self._plain)
        for seed in range(SEED, SEED + _TRIES_FOR_LEFTOVERS):
            plain.at_random(self.task, used, [seed], _OPENING_STEPS)
            if _flags_after_reset(used) != new:
                break
        else:
            return False
        seeds = range(SEED, SEED + _OPENINGS)
        traces = [plain.at_random(self.task, used, [seed], _OPENING_STEPS) for seed in seeds]
        return not all(plain.agree(t, plain.replayed(self.task, used, t)) for t in traces[::-1])

    def _check_wrappers(self) -> None:
        if not self.task.terms.strict:
            return
        inwards = range(len(self._classes) - 1)
        if inwards and self._differs_when_used(inwards[-1]):
            culprit = next((at for at in inwards if self._differs_when_used(at)), inwards[-1])
            raise InputError(
                f"the wrapper {self._classes[culprit].__name__} keeps something between episodes, "
                "such as statistics, so a score would depend on what was played before. Leave it "
                "out. To standardise observations, set policy.normalise = true, which saves its "
                "statistics with the agent. For a new wrapper each episode, set strict_env = false"
            )

    def _differs_when_used(self, last: int) -> bool:
        """Whether used wrappers, down to this one, change how a new env inside them plays."""
        task = self.task.played(dropped={})
        with closing(SingleEnvDriver(task)) as used, closing(SingleEnvDriver(task)) as new:
            plain.at_random(task, used, [SEED + 1], _FIRST_STEPS)
            plain.replayed(task, used, self.trace)
            new.admit(np.array([self.trace.seed]))
            if not used.envs:  # it failed
                return False
            ours: Any = layers_of(used.envs[0])[last]
            theirs: Any = layers_of(new.envs[0])[last]
            ours.env, theirs.env = theirs.env, ours.env
            return not plain.agree(self.trace, plain.replayed(task, used, self.trace))


def _flags_after_reset(driver: SingleEnvDriver) -> dict[str, Any]:
    """The whole numbers and flags that an instance holds. Anything else would show at once."""
    driver.start(np.array([SEED]))
    driver.finish()
    values = Fingerprint([("env", driver.envs[:1])]).values
    return {
        k: v for k, v in values.items() if str(v).lstrip("-").isdigit() or v in ("True", "False")
    }


def settled(task: Task) -> Task:
    """`task`, without any twin or vector env that fails the first check."""
    if not (task.twin or task.has_foreign_vector_env):
        return task
    with closing(Referee(task.played(survives_errors=True))) as referee:
        return referee.without_false_stand_ins(task)
