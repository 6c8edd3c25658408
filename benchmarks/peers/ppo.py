"""Snake scores after equal CPU time on the same observation: Stable-Baselines3's PPO, and ours."""

import time

from benchmarks.timing import scratch_run
from examples import sb3_ppo

SECONDS, GAMES = 60, 1000
EXPERIMENTS = {"space": "snake-space", "moves": "snake"}


def ppo_score(observation: str) -> float:
    model, deadline = sb3_ppo.make_model(observation), time.perf_counter() + SECONDS
    model.learn(10**12, callback=lambda *_: time.perf_counter() < deadline)
    return sb3_ppo.scores(model, observation, GAMES).mean()


def main() -> None:
    print(f"| Mean of {GAMES:,} games after {SECONDS} s | PPO | neuroevo |\n|---|---:|---:|")
    for observation, experiment in EXPERIMENTS.items():
        ours = scratch_run(experiment, max_seconds=SECONDS).best.evaluate(episodes=GAMES).mean
        print(f"| `{observation}` | {ppo_score(observation):.1f} | {ours:.1f} |", flush=True)
    print()
