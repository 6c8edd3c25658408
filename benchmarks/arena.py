"""The classic arena recipe: `train arena` against plain Python, both on one core."""

import itertools
import random
import tempfile
from pathlib import Path

import neuroevo
from benchmarks.timing import print_ratios, rates
from neuroevo.worlds.arena.genome import from_bytes
from tests.reference import arena as reference

WARM_UP, ROUNDS, PLAIN_ROUNDS = 30_000, 20_000, 100


class Dice(random.Random):
    """Python's own generator, which is far quicker there than the games' SplitMix64."""

    uniform = random.Random.random

    def below(self, limit: int) -> int:
        return int(self.random() * limit)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Evolved entities act more often than random ones, so both sides start from these.
        flags = {"threads": 1, "progress": False}
        run = neuroevo.evolve("arena", generations=WARM_UP, out=Path(folder, "run"), **flags)
        (rivals,) = from_bytes(run.last.state["rivals"]).tolist()
        everyone = [reference.Genes(*(part.tolist() for part in genes)) for genes in rivals]
        dice, totals = Dice(0), itertools.count(WARM_UP + ROUNDS, ROUNDS)

        def plain() -> int:
            for _ in range(PLAIN_ROUNDS):
                scores = reference.Round(dice, everyone).play()
                everyone[:] = reference.next_generation(dice, everyone, scores)
            return PLAIN_ROUNDS

        def train() -> int:
            neuroevo.resume(run.path, generations=next(totals), **flags)
            return ROUNDS

        measured = rates({"plain Python": plain, "`train arena`, with validation and logs": train})
    print_ratios("The classic arena, on one core", "rounds/s", measured)
