"""A 23 × 36 checkerboard game on one core: compiled, against the plain-Python reference."""

from benchmarks.timing import print_ratios, rates
from neuroevo_envs.organisms.match import Match
from neuroevo_envs.organisms.settings import World
from tests.reference import organisms as reference

ROUNDS = 1500
"""Both play the same span from the founder on, as the cost of a round changes over a game."""


def main() -> None:
    for title, double_prob in (("default food", 0.02), ("lean food", 0.002)):
        world = World(rows=23, cols=36, rounds=ROUNDS, double_prob=double_prob)

        def plain(world: World = world) -> float:
            game = reference.World(world, [reference.checkerboard], reference.OrdinaryDice(0))
            for _ in range(ROUNDS):
                game.play_round()
            assert game.organisms
            return ROUNDS

        def compiled(world: World = world) -> float:
            rounds = 0
            for seed in range(10):
                match = Match(world, ["checkerboard"], seed)
                match.run(ROUNDS)
                rounds += match.round
            return rounds

        measured = rates({"plain Python": plain, "compiled": compiled}, rounds=3)
        print_ratios(f"checkerboard, {title}", "rounds/s", measured)
