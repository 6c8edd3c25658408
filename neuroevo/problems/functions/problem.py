"""Scoring genomes by a function, and choosing the best point."""

import math
import time
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import Algorithm
from neuroevo.algorithms.box import Array
from neuroevo.algorithms.candidates import Candidates
from neuroevo.algorithms.mirrored import MirroredSettings
from neuroevo.algorithms.noise import Noise, Samples
from neuroevo.asktell.problem import Champions, Problem, Scores
from neuroevo.engines import Compute, ranks
from neuroevo.networks.factors import Factoring
from neuroevo.networks.perturbed import LARGE
from neuroevo.problems.functions.batches import Batches
from neuroevo.problems.functions.calls import Calls
from neuroevo.problems.functions.judging import Judge
from neuroevo.problems.functions.modules import Modules, Nearby
from neuroevo.problems.functions.ranking import HUGE, fitness_of
from neuroevo.problems.functions.settings import FunctionSettings
from neuroevo.problems.functions.spaces import Points
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo.usercode.fingerprint import fingerprint
from neuroevo_envs.core.errors import InputError

_SECONDS_BETWEEN_REPORTS = 0.05
_CALLS_PER_JUDGING, _GENERATIONS_PER_JUDGING = 10, 5
"""At least this many calls go to the search for each that goes to judging."""
_SURE = 2
"""Under noise a later champion is likelier to be better, unless it is so many errors behind."""
_TRIAL_STEPS, _NARROWINGS, _NARROWING = 64, 5, 0.25
_ALL_NAN_GENERATIONS = 10
_IDLE_GENERATIONS = 1000


class FunctionProblem(Problem):
    """Where a call is exact, the best is the best candidate. Elsewhere, champions are judged."""

    engine_name = "function"
    counts_closing_steps = True

    def __init__(self, settings: FunctionSettings, compute: Compute) -> None:
        self.settings, self.space = settings, settings.new_space(compute.device)
        self._sign, self._objectives = settings.sign, settings.objectives
        self._target = math.inf if settings.target is None else settings.target * self._sign
        self._budget = settings.evaluations or math.inf
        self._batches: Batches | None = None
        if settings.data:
            data, validation = settings.made("data"), settings.made("validation")
            self._batches = Batches(data, validation, settings.seed, compute.device)
        held = self._batches.validation if self._batches else None
        remembers = bool(settings.ranges) and not settings.noisy
        self._calls = calls = Calls(
            settings.new_caller(),
            self.space,
            compute,
            batched=settings.batched,
            remembers=remembers,
        )
        calls.first, code = next(iter(settings.first_calls), (None, calls.fingerprint))
        is_judged = settings.noisy or settings.module
        self._judge = Judge(calls, held, noisy=settings.noisy) if is_judged else None
        self._fingerprint = fingerprint([code, held])
        self._start = self.space.start
        self.space.points(self.space.genomes(self._start))  # compiles now, off the run's clock
        self._may_hurry, self._reported_at = ranks.count() == 1, 0.0
        self._has_warned = self._is_out_of_calls = False
        self._new_best: tuple[Points, Array, int] | None = None
        """One that is yet to be reported: its point, its row and its generation."""

        self._merit: float | None = None
        """The fitness of the best."""
        self._error, self._scored_by = 0.0, self._fingerprint
        self._judged_at, self._judged_after = 0, 0
        """The generations and the calls at the end of the last judging."""
        self._idle = 0
        """Generations in a row with no new point."""
        self._leader = torch.empty(0)
        """For judging: the best genome of the latest generation that had a feasible one."""
        self._check_budget()

    @property
    def steps(self) -> int:
        return self._calls.count

    @steps.setter
    def steps(self, count: int) -> None:
        self._calls.count = count

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor:
        """An algorithm with a mean takes the first. One with a population takes them all."""
        space = self.space
        if saved is not None:
            self._start = space.points(space.genomes(space.point_in(saved.require_agent())))
            self._calls.first = None
        first = space.genomes(self._start)
        if self.settings.module or not self.settings.algorithm.within_bounds():
            return first
        generator = seeds.generator(self.settings.seed, "founders")
        others = space.variables.scattered(
            first[0], self.settings.algorithm.population - 1, generator
        )
        return torch.cat([first, torch.from_numpy(others)])

    def prepare(self, generation: int) -> bool:
        if generation == 0 and self._judge and self.settings.module:
            self._judge_start(self._judge)
            if isinstance(self.settings.algorithm, MirroredSettings):
                self._narrow_steps(self.settings.algorithm)
        return False

    def evaluate(self, candidates: Candidates, generation: int) -> Scores:
        calls, batch = self._calls, (self._batches.next(),) if self._batches else ()
        is_exact, before = not (batch or self.settings.noisy or calls.is_together), calls.count
        parts: list[tuple[Array, Array]] = []
        for points in self._points_of(candidates):
            if generation == len(parts) == 0 and not self.settings.module:
                points[0] = self._start[0]  # it gets no call of its own
            room = self._budget - calls.count
            rows = calls.of_candidates(points, batch, generation % 2**32, room)
            fitness = self._fitness_of(rows)
            if is_exact and not isinstance(points, Nearby):
                top = int(fitness[:, 0].argmax())
                if self._merit is None or fitness[top, 0] > self._merit:
                    self._merit = float(fitness[top, 0])
                    self._new_best = points[top : top + 1], rows[top], generation
            is_whole = room >= len(rows)
            if is_whole and not self._has_warned and fitness.flat[fitness.argmin()] == -np.inf:
                self._has_warned = True
                warnings.warn("the function gave NaN: those points rank last", RuntimeWarning, 1)
            parts.append((rows, fitness))
        rows, fitness = parts[0] if len(parts) == 1 else map(np.concat, zip(*parts, strict=True))
        self._idle = self._idle + 1 if calls.count == before else 0
        if self._judge and self.settings.constraints:
            self._note_leader(candidates, fitness[:, 0])
        return self._scores(rows, fitness)

    def may_skip_report(self, generation: int) -> bool:
        is_recent = time.perf_counter() < self._reported_at + _SECONDS_BETWEEN_REPORTS
        if not (self._may_hurry and is_recent) or self.is_validation_due(generation):
            return False
        return not self._is_on_target()

    def is_over(self, algorithm: Algorithm[Any]) -> bool:
        after = self.steps + algorithm.next_ask_size
        reserve = self._judge.cost(after) if self._judge else 0
        self._is_out_of_calls = after + reserve > self._budget
        is_exhausted = len(self._calls.memory) >= self.space.size or self._idle >= _IDLE_GENERATIONS
        return self._is_out_of_calls or is_exhausted or algorithm.has_converged

    def is_validation_due(self, generation: int) -> bool:
        if not self._judge:
            return False
        cost, since = self._judge.cost(self.steps), self.steps - self._judged_after
        has_waited = generation + 1 - self._judged_at >= _GENERATIONS_PER_JUDGING
        is_due = self._merit is None or (has_waited and since >= _CALLS_PER_JUDGING * cost)
        return is_due and self.steps + cost <= self._budget

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        self._hold_contest(champions, generation)

    def summarise(self, scores: Scores, generation: int, report: Report) -> dict[str, float]:
        values = np.sort(scores.score.numpy() * self._sign)
        values = values[: len(values) - np.count_nonzero(np.isnan(values))] * self._sign
        best, median = (values[-1], values[len(values) // 2]) if len(values) else (np.nan, np.nan)
        report.best = self._taken_best()
        self._reported_at = time.perf_counter()
        if generation + 1 >= _ALL_NAN_GENERATIONS and not len(values):
            self._refuse_all_nan()
        return {"value_best": float(best), "value_median": float(median)}

    def has_steps_left_over(self, generation: int) -> bool:
        is_cut_short = self._is_out_of_calls and generation < self.settings.generations
        is_of_use = not (self._is_on_target() or self._judge)
        return is_cut_short and is_of_use and self.steps < self._budget

    def conclude(self, champions: Champions, generation: int) -> Snapshot | None:
        judge, is_new = self._judge, self._judged_at <= generation
        if judge and is_new and self.steps + judge.cost(self.steps) <= self._budget:
            self._hold_contest(champions, generation)
        self._refuse_all_nan()
        if self._merit is not None and self._merit < -HUGE:
            warnings.warn(
                f"no point that meets the constraints was found in {self.steps:,} evaluations. The "
                "best is the one that breaks them least",
                stacklevel=1,
            )
        return self._taken_best()

    def rescore(self, best: Snapshot, generation: int) -> tuple[Snapshot, bool]:
        """It costs calls, so it is done only if the code or its data have changed."""
        if self._scored_by == self._fingerprint or self._is_out_of_calls:
            return best, False
        judge = self._judge or Judge(self._calls, None, noisy=False)
        point, merit, error = self.space.point_in(best), self._merit, self._error
        row, new_error, _ = judge.verdict(point, judge.repeats(self.steps), f"again {self.steps}")
        self._crown(point, row, best["generation"], new_error)
        rescored, self._scored_by = self._taken_best(), self._fingerprint
        assert rescored
        if judge.is_noisy:
            gap = abs(rescored["score"] - best["score"])
            has_changed = gap > 2 * _SURE * math.hypot(error, new_error)
        else:
            has_changed = merit != self._merit or not np.array_equal(row, best["row"], True)
        if has_changed:
            self._calls.forget()
        return rescored, has_changed

    def agent_of(self, genome: Tensor) -> Snapshot:
        return self.space.stored(self.space.points(genome[None]))

    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        if function is not None:
            raise InputError("this experiment has a function of its own, and takes no fitness=")

    def keep_journal(self, path: Path) -> None:
        self._calls.keep_journal(path)
        if self._merit is None and self._scored_by != self._fingerprint:
            self._calls.forget()  # with no best, there is nothing to check the new function on
            self._scored_by = self._fingerprint

    def note_saved(self, state: Snapshot) -> None:
        self._calls.note_saved(state["env_steps"])

    def state(self) -> Snapshot:
        own = {name: getattr(self, f"_{name}") for name in _KEPT} | {"score": self.best_score}
        own["start"] = torch.as_tensor(self._start if self._merit is None else self._start[:0])
        batches = prefixed("batches", self._batches.state()) if self._batches else {}
        return own | batches | prefixed("calls", self._calls.state()) | self.space.state()

    def restore(self, state: Snapshot) -> None:
        for name in _KEPT:
            setattr(self, f"_{name}", state[name])
        self.best_score, self._new_best = state["score"], None
        self.space.restore(state)
        if len(start := state["start"]):
            self._start = start.to(self._start.device) if self.settings.module else start.numpy()
        self._calls.restore(under("calls", state))
        if self._batches:
            self._batches.restore(under("batches", state))

    def close(self) -> None:
        self._calls.close()

    def _check_budget(self) -> None:
        population, trials = self.settings.algorithm.population, 1 + self._may_share_weights()
        if self._judge and (least := population + 2 * self._judge.cost(0) + trials) > self._budget:
            raise InputError(
                f"evaluations should be at least {least:,}: a generation takes {population:,}, and "
                "choosing the best takes the rest. Raise it, or lower algorithm.population"
            )

    def _may_share_weights(self) -> bool:
        """Whether candidates are worth trying as `Nearby` points."""
        if not isinstance(self.space, Modules) or self.settings.bounds:
            return False
        return self.settings.algorithm.noise_rank > 0 or self.space.weight_count >= LARGE

    def _points_of(self, candidates: Candidates) -> Iterator[Points]:
        if candidates.samples and self._calls.takes_nearby:
            assert isinstance(self.space, Modules)
            return iter([self.space.nearby(candidates.samples)])
        return (self.space.points(genomes) for _, genomes in candidates.chunks())

    def _around_start(self, count: int, sigma: float, purpose: str) -> Samples:
        assert isinstance(self.space, Modules)
        seed, mean = self.settings.seed, self.space.genomes(self._start)[0]
        factoring = Factoring(self.space.shapes, self.settings.algorithm.noise_rank)
        noise = Noise(
            factoring, count // 2, lambda key: seeds.generator(seed, purpose + key, 0, mean.device)
        )
        return Samples(mean.float(), sigma, noise)

    def _fitness_of(self, rows: Array) -> Array:
        violations = rows[:, -1] if self.settings.constraints else None
        return fitness_of(rows[:, : self._objectives], violations, self._sign)

    def _scores(self, rows: Array, fitness: Array) -> Scores:
        descriptors = None
        if count := self.settings.descriptor_count:
            described = rows[:, self._objectives : self._objectives + count]
            fitness[np.isnan(described).any(1)] = -np.inf
            known = described[fitness[:, 0] > -np.inf]  # the others must not stretch the grid
            usual = known[0] if len(known) else 0
            descriptors = torch.from_numpy(np.where(fitness > -np.inf, described, usual))
        told = fitness if self._objectives > 1 else fitness[:, 0]
        return Scores(torch.from_numpy(told), descriptors, torch.from_numpy(rows[:, 0]))

    def _crown(self, point: Points, row: Array, generation: int, error: float = 0) -> None:
        self._merit, self._error = float(self._fitness_of(row[None])[0, 0]), float(error)
        self._new_best = point, row, generation

    def _taken_best(self) -> Snapshot | None:
        if self._new_best is None:
            return None
        (point, row, generation), self._new_best = self._new_best, None
        self.best_score = float(row[0])
        figures = {"row": torch.from_numpy(row.copy()), "score": self.best_score}
        return self.space.stored(point) | figures | {"generation": generation}

    def _is_on_target(self) -> bool:
        return self._merit is not None and self._merit >= self._target

    def _note_leader(self, candidates: Candidates, fitness: Array) -> None:
        if fitness[top := int(fitness.argmax())] >= -HUGE:
            self._leader = candidates.rows(torch.tensor([top])).clone()

    def _judge_start(self, judge: Judge) -> None:
        """A trained module may well be better than anything near it."""
        settings, start = self.settings, self._start
        row, error, first = judge.verdict(start, judge.repeats(0), "start")
        self._crown(start, row, 0, error)
        copies: Points = start.expand(2, -1)
        if isinstance(self.space, Modules) and self._may_share_weights():
            unmoved = self.space.nearby(self._around_start(2, 0, "trial"))
            self._calls.try_nearby(unmoved[:1], judge.batches[0])
            copies = unmoved if self._calls.takes_nearby else copies
        if not (settings.noisy or settings.constraints or settings.descriptors):
            self._calls.try_together(copies, judge.batches[0], first)

    def _narrow_steps(self, algorithm: MirroredSettings) -> None:
        """Steps that suit a new module would ruin a trained one. They shrink until some do well."""
        assert isinstance(self.space, Modules)
        assert self._judge
        space, count = self.space, min(_TRIAL_STEPS, algorithm.population)
        batch = (self._batches.next(),) if self._batches else ()
        is_large = space.genes >= LARGE  # its steps start small
        for attempt in range(_NARROWINGS):
            spent = self.steps + count + 1 + algorithm.population
            if spent + self._judge.cost(spent) > self._budget:
                return
            samples = self._around_start(count, algorithm.sigma, f"narrowing {attempt}")
            fitness = []
            for points in chain([self._start], self._points_of(Candidates.around(samples))):
                rows = self._calls.of_candidates(points, batch, 2**31 + attempt, math.inf)
                fitness += self._fitness_of(rows)[:, 0].tolist()
            # Only a value that moves in jumps, as accuracy does, needs the widest steps.
            is_widest = attempt == 0 and not is_large
            needed = 1 if is_widest else max(count // 8, 1)
            is_too_wide = is_widest and len(set(fitness)) == len(fitness)
            if not is_too_wide and sum(each >= fitness[0] for each in fitness[1:]) >= needed:
                return
            space.narrow(self._start, _NARROWING)

    def _hold_contest(self, champions: Champions, generation: int) -> None:
        assert self._judge
        judge, point = self._judge, self.space.points(champions(1))
        repeats = judge.repeats(self.steps)
        if len(self._leader) and not self._calls.is_feasible(point):
            point = self.space.points(self._leader)
        row, error, _ = judge.verdict(point, repeats, f"contest {generation}")
        merit, doubt = self._fitness_of(row[None])[0, 0], _SURE * math.hypot(error, self._error)
        if self._merit is None or merit + doubt > self._merit:
            if judge.is_noisy:  # the calls that it won by were lucky, so others give its value
                row, error, _ = judge.verdict(point, repeats, f"winner {generation}")
            self._crown(point, row, generation, error)
        self._judged_at, self._judged_after = generation + 1, self.steps

    def _refuse_all_nan(self) -> None:
        if self._merit == -math.inf:
            raise InputError(
                f"the function gave NaN for all of {self.steps:,} points, so there is nothing to "
                "select on. Check it at the start, or set bounds within which it is defined"
            )


_KEPT = ("merit", "error", "scored_by", "judged_at", "judged_after", "idle", "leader")
