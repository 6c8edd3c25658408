"""The figures of studies/organisms-claims.md: `python studies/organisms_claims.py`"""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.stats import wilcoxon

from neuroevo.engines import Compute
from neuroevo.viewing.tiles import grid, tile
from neuroevo.worlds.organisms import games, standings
from neuroevo.worlds.organisms.entrants import begin, enter
from neuroevo_envs import canvas
from neuroevo_envs.organisms import drawing
from neuroevo_envs.organisms.settings import WORLDS, World

SEEDS, SEARCH_SEEDS, PAIRED_SEEDS = range(20), range(3), range(30)
PICTURE = Path(__file__).parents[1] / "studies/images/organisms-patterns.png"


def table(title: str, players: str, worlds: list[dict[str, Any]], *, solo: bool = True) -> None:
    labelled = [(settings, World(**settings)) for settings in worlds]
    rows = games.play(players, labelled, SEEDS, solo=solo, workers=Compute().threads)
    summary = standings.summarise(rows, list(worlds[0]), solo=solo)
    print(f"{title}\n{standings.as_table(summary)}", flush=True)
    if solo:
        medians = np.median(np.reshape([row["population"] for row in rows], (-1, len(SEEDS))), 1)
        print("Median populations:", *medians)
    print()


def lowest_survivable(setting: str, worlds: list[dict[str, Any]]) -> None:
    labelled = [(each, World(**WORLDS["tournament"] | each)) for each in worlds]
    rows = games.play("classic", labelled, SEARCH_SEEDS, lowest=setting, workers=Compute().threads)
    summary = standings.summarise(rows, list(worlds[0]), solo=True)
    print(f"The lowest {setting} on 23 × 36\n{standings.as_table(summary)}\n", flush=True)


def scarcity() -> None:
    lowest_survivable("food_prob", [{"double_prob": 0.02}])
    lowest_survivable("double_prob", [{"food_prob": 0.01}, {"food_prob": 0.001}])
    falling = [WORLDS["tournament"] | {"food_prob": p} for p in (0.01, 0.003, 0.001, 0.0003)]
    table("Contests as p falls", "classic", falling, solo=False)


def copying(rival: str, settings: dict[str, Any]) -> None:
    """A rival's population beside checkerboard as it copies or is silent, on the same seeds."""
    worlds = [({}, World(checkerboard_copies=copies, **settings)) for copies in (True, False)]
    rows = games.play([rival, "checkerboard"], worlds, PAIRED_SEEDS, workers=Compute().threads)
    copied, spared = np.reshape([row["population"] for row in rows[::2]], (2, -1))
    verdict = f"p = {wilcoxon(copied, spared).pvalue:.2g}" if any(copied != spared) else "identical"
    print(f"{rival} {settings}: {copied.mean():.1f} copied, {spared.mean():.1f} not, {verdict}")


def picture() -> None:
    """On a board that both of farmland's tiles fit."""
    world, tiles = World(rows=24, cols=36, rounds=20_000, **WORLDS["lean"]), {}
    for entrant in enter("classic,farmland-compact,organisms,organisms-contest"):
        referee = begin([entrant], world, 0)
        referee.run(world.rounds)
        board = drawing.draw_board(world, referee.match.state)
        tiles[entrant.name] = canvas.blank(336, 232)
        tiles[entrant.name].blit(canvas.pygame.transform.smoothscale(board, (324, 216)), (6, 10))
    image = Image.fromarray(
        canvas.pixels(grid([tile(each, name) for name, each in tiles.items()], 3))
    )
    image.quantize(48, Image.Quantize.MAXCOVERAGE, kmeans=2).save(PICTURE, optimize=True)


def main() -> None:
    picture()
    table("Each alone", "classic,farmland-compact", [{"double_prob": q} for q in (0.02, 0.002)])
    table(
        "checkerboard as u and p fall",
        "checkerboard",
        [
            {"double_prob": q, "food_energy": u, "food_prob": p}
            for q in (0.02, 0.002)
            for u, p in ((20, 0.01), (100, 0.001))
        ],
    )
    table(
        "life-cycle when p and q are both low",
        "life-cycle",
        [{"food_prob": p, "double_prob": 0.002} for p in (0.002, 0.001)],
    )
    table("Contests", "classic", [{"double_prob": q} for q in (0.02, 0.006, 0.002)], solo=False)
    table(
        "roamer, slowing down or not",
        "roamer",
        [
            {"rounds": 50_000, "double_prob": q, "roamer_slows_after": slows_after}
            for q in (0.02, 0.002)
            for slows_after in (20_000, 50_000)
        ],
    )
    scarcity()
    for rival in ("idle", "life-cycle", "octopus", "roamer", "farmland", "organisms-contest"):
        for world in ("default", "lean"):
            copying(rival, WORLDS[world])


if __name__ == "__main__":
    main()
