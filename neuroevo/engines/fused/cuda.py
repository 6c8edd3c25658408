"""The fused CUDA engine.

Each lane claims an episode from a shared counter whenever its last one has ended. A kernel cannot
be interrupted, so lanes park themselves after some rounds, and the next launch carries on.
"""

import itertools
import time
from typing import Any, NoReturn

import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine
from neuroevo.engines.errors import GpuMemoryError, GpuObstacleError, explaining_gpu_memory
from neuroevo.engines.fused.choosing import player_for
from neuroevo.engines.fused.cpu import FusedEngine
from neuroevo.engines.fused.cuda_kernel import BUSY, IDLE, Buffers, Grid, Kernel
from neuroevo.engines.fused.cuda_layout import Layout
from neuroevo.engines.matches import LAST, SEEN, Episodes, Matches, gathered
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.core.errors import UsersCodeError

_WARP = 32
_BLOCKS_PER_MULTIPROCESSOR = 16
_MIN_BLOCKS = 128
"""A small population is spread thinly, so that it reaches about every multiprocessor."""

_SECONDS_PER_LAUNCH = 0.02
"""Long beside the cost of a launch, and far below the 2 s after which a display resets its GPU."""
_MAX_GROWTH = 4


class CudaEngine(Engine):
    name = "fused"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        self._player = player = player_for(task, policy)
        self._layout = Layout(player)
        self._kernel = Kernel(player, self._layout)
        gpu = torch.cuda.get_device_properties()
        self._max_blocks = gpu.multi_processor_count * _BLOCKS_PER_MULTIPROCESSOR
        self._opening_rounds: dict[Grid, int] = {}
        try:
            self._warm_up()
        except GpuMemoryError as error:
            threads = gpu.multi_processor_count * gpu.max_threads_per_multi_processor
            raise GpuObstacleError(
                "the GPU has too little free memory to start the fused engine, which reserves "
                f"{threads * self._layout.lane_bytes / 2**20:,.0f} MiB there whatever the "
                "population. Close other programs that use it, or use a smaller board or network"
            ) from error

    @explaining_gpu_memory()
    def _warm_up(self) -> None:
        """Compile now, outside anyone's timing."""
        device, grid = self.compute.device, self._grid(1)
        self._slots = torch.tensor(self._player.compiled.slots, dtype=torch.int64, device=device)
        self._idle_lane = self._layout.idle_lane(device)
        genomes = torch.zeros(1, len(self._slots), device=device)
        idle = self._against_chance(genomes, torch.tensor([0]))
        self._kernel.bind(grid, self._buffers(genomes, idle, grid, 0))(0)

    def _play(self, matches: Matches) -> Episodes:
        """What does not fit at once is played in halves, which changes no result."""
        try:
            return self._play_at_once(matches)
        except GpuMemoryError:
            if (count := len(matches.seeds)) <= 1:
                raise
        halves = slice(count // 2), slice(count // 2, None)
        return gathered(matches.seeds.shape, ((h, self._play(matches.part(h))) for h in halves))

    @explaining_gpu_memory()
    def _play_at_once(self, matches: Matches) -> Episodes:
        names, seeds = ("reward", *self._player.game.results), matches.seeds
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(names, tuple(seeds.shape))
        if self.task.seats > 1:
            shapes["reward"] += (self.task.seats,)
        if matches.measure:
            shapes[SEEN] = (*seeds.shape, 2, self._player.observation_size)
        if matches.keeps_last:
            shapes[LAST] = (*seeds.shape, self._player.observation_size)
        if not seeds.numel():
            return {name: matches.genomes.new_empty(s).double() for name, s in shapes.items()}
        played = self._run(matches, 0)
        sums = played.sums.div_(self._layout.movers)
        results = {"reward": played.rewards, SEEN: sums, LAST: played.last[:-1]}
        results |= self._layout.results(played.info)
        return {name: results[name].reshape(shape) for name, shape in shapes.items()}

    def _record(self, matches: Matches) -> NDArray[Any]:
        steps = int(self._play(matches)["steps"])
        trace = self._run(matches, steps).trace.view(steps + 1, -1)[:steps]
        return self._player.recorded(trace.cpu().numpy())

    def _run(self, matches: Matches, traced_steps: int) -> Buffers:
        matches = _without_idle_genomes(matches)
        genomes, seeds = matches.genomes, matches.seeds
        grid = self._grid(seeds.numel())
        buffers = self._buffers(
            self._player.compiled.expressed(genomes), matches, grid, traced_steps
        )
        launch, rounds = self._kernel.bind(grid, buffers), self._opening_rounds.get(grid, 1)
        for number in itertools.count():
            started = time.perf_counter()
            launch(rounds)
            if (ending := int(buffers.endings.max())) == IDLE:
                break
            if ending != BUSY:
                self._raise_again(matches.singly().part(slice(ending, ending + 1)))
            rounds = next_rounds(rounds, time.perf_counter() - started)
            if number == 0:  # later ones have idle lanes, so their pace would mislead the next call
                self._opening_rounds[grid] = rounds
        return buffers

    def _raise_again(self, episode: Matches) -> NoReturn:
        """The GPU keeps no exception, so the CPU plays that episode to find it."""
        with FusedEngine(self.task, episode.policy, Compute(threads=1)) as cpu:
            cpu.play_matches(episode._replace(seeds=episode.seeds.cpu()))
        raise UsersCodeError(
            f"the rules of {self.task.id} raised an exception on the GPU in the game of seed "
            f"{int(episode.seeds)}, though not on the CPU, which rounds in another way"
        )

    def _grid(self, episodes: int) -> Grid:
        """A block is one warp at most, so that no warp waits for another."""
        blocks = max(min(-(-episodes // _WARP), self._max_blocks), _MIN_BLOCKS)
        return Grid(blocks, min(-(-episodes // blocks), _WARP))

    def _buffers(self, genomes: Tensor, matches: Matches, grid: Grid, traced_steps: int) -> Buffers:
        words, seeds = self._idle_lane, matches.seeds
        are_shared = seeds.stride(0) == 0
        blank = self._layout.blank(matches.policy.shared_weights()).to(words.device)
        player, kind = self._player, getattr(torch, self._player.actions.dtype.__name__)
        sums = (seeds.numel(), 2 * player.observation_size) if matches.measure else (1, 1)
        last = seeds.numel() * matches.keeps_last + 1, player.observation_size
        slots = self._slots[: genomes.shape[1]]
        return Buffers(
            rows=self._layout.rows(genomes, slots, blank),
            slots=slots,
            blank=blank,
            players=matches.players.to(words.device).contiguous(),
            seeds=(seeds[0] if are_shared else seeds.flatten()).to(words.device).contiguous(),
            parked=words[:, None].repeat(1, grid.blocks * grid.lanes_per_block),
            claimed=words.new_zeros(1),
            endings=words.new_empty(grid.blocks * grid.lanes_per_block),
            rewards=words.new_empty(seeds.numel(), self.task.seats, dtype=torch.float64),
            info=words.new_empty(self._layout.info_words, seeds.numel()),
            sums=words.new_zeros(sums, dtype=torch.float64),
            last=words.new_empty(last, dtype=torch.float64),
            draws=words.new_full((1,), matches.policy.actions.draws),
            trace=words.new_empty((traced_steps + 1) * player.move_size, dtype=kind),
        )


def _without_idle_genomes(matches: Matches) -> Matches:
    """Each genome may need room for its padded weights."""
    used, places = matches.players.clamp(min=0).unique(return_inverse=True)
    if len(used) == len(matches.genomes):
        return matches
    genomes = matches.genomes[used.to(matches.genomes.device)]
    return matches._replace(genomes=genomes, players=places.where(matches.players >= 0, -1))


def next_rounds(rounds: int, seconds: float) -> int:
    """The next launch's length, after one of `rounds` took `seconds`. No result hangs on it."""
    return max(min(int(rounds * _SECONDS_PER_LAUNCH / seconds), rounds * _MAX_GROWTH), 1)
