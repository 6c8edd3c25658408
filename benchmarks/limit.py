"""How near the fused engine comes to the processor's limit, which is reckoned in multiplications.

A step needs so many, and the processor can do so many a second. All else is taken to be free:
loads, additions, divisions, branches, resets, and all of snake's rules.
"""

import time

import numpy as np

from benchmarks.engine_work import playing, trained_cart_pole, trained_snake
from benchmarks.timing import one_core, rates
from neuroevo.text.table import text_table
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.lanes import WIDTH, joined, load, store

ROUNDS, CHAINS = 20_000_000, 6
TANH, CART_POLE_RULES = 12, 2 * 38
"""Multiplications, as the source has them. One in float64 takes the room of two in float32."""
NEEDED = {
    "CartPole, 4-16-2 tanh": 4 * 16 + 16 * TANH + 16 * 2 + CART_POLE_RULES,
    "Snake, 9-10-10-4 ReLU": 9 * 10 + 10 * 10 + 10 * 4,
}


def multiply(values, rounds):
    """Chains of multiply-adds in registers, enough of them that none waits for another."""
    half = joined(load(values, 0), load(values, 0))
    a, b, c = (
        joined(load(values, WIDTH), load(values, 2 * WIDTH)),
        joined(load(values, 3 * WIDTH), load(values, 4 * WIDTH)),
        joined(load(values, 5 * WIDTH), load(values, 6 * WIDTH)),
    )
    for _ in range(rounds):
        a, b, c = a * half + half, b * half + half, c * half + half
    store(values, WIDTH, a + b + c)


def main() -> None:
    compiled = kernel(multiply)

    def peak() -> int:
        compiled(np.full((CHAINS + 1) * WIDTH, 0.5, np.float32), ROUNDS)
        return ROUNDS * CHAINS * WIDTH

    with one_core(), playing(trained_cart_pole()) as cart_pole, playing(trained_snake()) as snake:
        works = {"peak": peak} | dict(zip(NEEDED, (cart_pole, snake), strict=True))
        measured = rates(works, rounds=9, clock=time.process_time)
    most = measured.pop("peak")
    print(f"The processor does {most / 1e9:.1f} G multiply-adds a second.\n")
    rows = [
        [name, str(count), f"{most / count:,.0f}", f"{rate:,.0f}", f"{rate * count / most:.0%}"]
        for (name, count), rate in zip(NEEDED.items(), measured.values(), strict=True)
    ]
    headings = ["Steps/s", "multiplications a step", "limit", "ours", "share"]
    print(text_table(headings, rows, markdown=True))
