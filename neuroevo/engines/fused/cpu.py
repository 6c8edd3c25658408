"""The fused CPU engine.

Each thread claims a few episodes at a time from a shared counter, so long and short ones balance
out. Waking a thread can take as long as a brief job, so the calling thread begins one share itself.
It then hands that over and waits, which leaves it free to take Ctrl-C and call the others off.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Engine
from neuroevo.engines.fused.choosing import player_for
from neuroevo.engines.fused.cpu_kernel import Job, fuse
from neuroevo.engines.fused.cpu_layout import SlotLayout, alone_in_cache
from neuroevo.engines.matches import LAST, SEEN, Episodes, Matches
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.checking import is_bundled
from neuroevo_envs.core.errors import blaming
from neuroevo_envs.processes import waiting
from neuroevo_envs.seats import movers

_CLAIMS_PER_THREAD = 256
_BRIEF, _GENES_LIKE_A_STEP = 2**25, 100
"""Steps times genes that take some milliseconds, and what the rules count for in that."""
_NEVER = -1


class FusedEngine(Engine):
    name = "fused"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        self._player = player_for(task, policy)
        self._layout = layout = SlotLayout(self._player)
        self._kernel = fuse(self._player, layout)
        self._gene_places = layout.form.slots.astype(np.uint32) * np.uint32(layout.stride)
        self._memories = [layout.new_memory() for _ in range(compute.threads)]
        self._claimed, self._cancelled = (alone_in_cache(1, np.int64) for _ in range(2))
        self._pool = ThreadPoolExecutor(compute.threads, "fused")
        turn = layout.slots * (policy.genes + _GENES_LIKE_A_STEP)
        # One step of a user's rules may take any time, and Ctrl-C would have to wait for it.
        self._own_turns = _BRIEF // turn if is_bundled(self._player.game) else 0
        # Compile now, on the thread that Ctrl-C reaches, and outside anyone's timing.
        layout.clear(self._memories[0], policy.shared_weights(), False)
        nobody = Matches.alone(policy, torch.empty(0, policy.genes).float(), torch.tensor([0]))
        self._kernel(tuple(self._job(nobody, 0)), self._memories[0], _NEVER)

    def close(self) -> None:
        self._pool.shutdown()

    def _play(self, matches: Matches) -> Episodes:
        job, shape, player = self._run(matches, 0), tuple(matches.seeds.shape), self._player
        info, seats = self._layout.results(job.info).reshape(shape), player.game.seats
        arrays = {"reward": job.rewards.reshape((*shape, seats) if seats > 1 else shape)}
        arrays |= {name: info[name].astype(np.float64) for name in info.dtype.names or ()}
        if matches.measure:
            sums = job.sums / movers(player.game)
            arrays[SEEN] = sums.reshape(*shape, 2, player.observation_size)
        if matches.keeps_last:
            arrays[LAST] = job.last.reshape(*shape, player.observation_size)
        return {name: torch.from_numpy(values) for name, values in arrays.items()}

    def _record(self, matches: Matches) -> NDArray[Any]:
        steps = int(self._play(matches)["steps"])
        return self._player.recorded(self._run(matches, steps).trace)

    def _job(self, matches: Matches, traced_steps: int) -> Job:
        count, threads, player = matches.seeds.numel(), self.compute.threads, self._player
        genomes = player.compiled.expressed(matches.genomes)
        return Job(
            genomes=genomes.numpy(),
            gene_places=self._gene_places[: genomes.shape[1]],
            players=np.ascontiguousarray(matches.players.numpy()),
            seeds=matches.seeds.numpy().astype(np.uint64, order="C").ravel(),
            rewards=np.empty((count, player.game.seats)),
            info=np.empty((count, self._layout.info_words), np.int64),
            sums=np.empty((count * matches.measure, 2 * player.observation_size)),
            last=np.empty((count * matches.keeps_last, player.observation_size)),
            trace=np.empty((traced_steps, player.move_size), player.actions.dtype),
            claimed=self._claimed,
            claim_size=max(count // (threads * _CLAIMS_PER_THREAD), 1),
            slots=min(-(-count // threads), self._layout.slots),
            cancelled=self._cancelled,
        )

    def _run(self, matches: Matches, traced_steps: int) -> Job:
        job, futures, shared = self._job(matches, traced_steps), [], matches.policy.shared_weights()
        job.claimed[0] = job.cancelled[0] = 0
        memories = self._memories[: len(job.seeds)]
        for memory in memories:
            self._layout.clear(memory, shared, matches.policy.actions.draws)
        play = partial(self._kernel, tuple(job))
        try:
            for memory in memories[1:]:
                futures.append(self._pool.submit(play, memory, _NEVER))
            with blaming(f"the rules of {self.task.id}"):
                if memories and (not self._own_turns or play(memories[0], self._own_turns)):
                    futures.append(self._pool.submit(play, memories[0], _NEVER))
                for future in futures:
                    waiting.result_of(future)
        except BaseException:
            job.cancelled[0] = True
            wait(futures)
            raise
        return job
