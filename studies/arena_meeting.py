"""The three shipped arena agents in the same rounds: `python -m studies.arena_meeting`."""

import numpy as np

import neuroevo

ROUNDS = 1000
NAMES = ("arena-mlp", "arena-tuned", "arena")


def main() -> None:
    network, *evolved = map(neuroevo.load, NAMES)
    for title, entities in (("With 17 random entities", 20), ("Alone", len(NAMES))):
        env = network.make_env(opponents=[agent.entity for agent in evolved], entities=entities)
        scores = np.empty((ROUNDS, entities))
        for seed in range(ROUNDS):
            (observation, _), is_over = env.reset(seed=seed), False
            while not is_over:
                observation, _, _, is_over, _ = env.step(network.act(observation))
            scores[seed] = [standing.score for standing in env.unwrapped.standings]

        wins = np.bincount(scores.argmax(1), minlength=entities)
        print(f"| {title} | Score | Rounds won |\n|---|---:|---:|")
        for name, own, won in zip(NAMES, scores.T, wins, strict=False):
            print(f"| `{name}` | {own.mean():.0f} ± {own.std(ddof=1) / ROUNDS**0.5:.0f} | {won} |")
        print()


if __name__ == "__main__":
    main()
