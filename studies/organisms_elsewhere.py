"""The shipped brains in worlds that they never met: `python studies/organisms_elsewhere.py`"""

from collections import defaultdict
from statistics import mean

from neuroevo.engines import Compute
from neuroevo.worlds.organisms import games
from neuroevo_envs.organisms.settings import WORLDS, World

SOLO_SEEDS, CONTEST_SEEDS = range(4), range(5)
BRAINS = ("organisms", "organisms-contest")
CHANGES = {
    "p = 0.003": {"food_prob": 0.003},
    "p = 0.03": {"food_prob": 0.03},
    "q = 0.02": {"double_prob": 0.02},
    "u = 50": {"food_energy": 50},
    "u = 200": {"food_energy": 200},
    "v = 2": {"move_cost": 2},
    "v = 20": {"move_cost": 20},
}


def play(players: list[str], world: World, *, solo: bool) -> dict[str, list[games.Row]]:
    seeds, by_player = SOLO_SEEDS if solo else CONTEST_SEEDS, defaultdict(list)
    for row in games.play(players, [({}, world)], seeds, solo=solo, workers=Compute().threads):
        by_player[row["player"]].append(row)
    return by_player


def main() -> None:
    headings = ["Change", "Best classic alone", *(f"`{name}` alone" for name in BRAINS)]
    print(*headings, *(f"`{name}` wins" for name in BRAINS), sep=" | ")
    for label, change in CHANGES.items():
        world = World.parse(WORLDS["lean"] | {"rounds": 20_000} | change)
        alone = play(["classic", *BRAINS], world, solo=True)
        energy = {name: mean(row["energy"] for row in rows) for name, rows in alone.items()}
        best = max(energy.keys() - set(BRAINS), key=energy.__getitem__)
        cells = [f"{best} {energy[best]:,.0f}", *(f"{energy[name]:,.0f}" for name in BRAINS)]
        for name in BRAINS:
            rows = play([name, "classic"], world, solo=False)[name]
            cells.append(str(sum(row["won"] for row in rows)))
        print(label, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
