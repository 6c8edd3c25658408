"""Measuring rates, and printing them side by side."""

import statistics
import time
from collections.abc import Callable, Mapping


def rates(works: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """The median rate of each work, which returns how many units it did.

    Each runs once untimed. They then take turns, so that a slow spell hits all alike.
    """
    measured: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work()
    for _ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            units = work()
            measured[name].append(units / (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in measured.items()}


def print_ratios(title: str, unit: str, measured: Mapping[str, float]) -> None:
    """A Markdown table of rates, and their ratios to the first."""
    baseline = next(iter(measured.values()))
    print(f"| {title} | {unit} | ratio |\n|---|---:|---:|")
    for name, rate in measured.items():
        print(f"| {name} | {rate:,.{0 if rate >= 100 else 2}f} | {rate / baseline:,.2f}× |")
    print(flush=True)
