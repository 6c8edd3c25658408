"""Who sees whom, by trying every pair, and the meadow's grazing and costs, one agent at a time."""

import math


def sightings(pos, vel, radius, fov=None, wrap=None):
    """{(looker, seen): distance}"""
    found = {}
    for looker, here in enumerate(pos):
        for other, there in enumerate(pos):
            way = [b - a for a, b in zip(here, there, strict=True)]
            if wrap is not None:
                way = [min((d % wrap, d % wrap - wrap), key=abs) for d in way]
            distance, speed = math.sqrt(sum(d * d for d in way)), math.hypot(*vel[looker])
            if other == looker or distance > radius:
                continue
            if fov is not None and distance and speed:
                cosine = (
                    sum(d * v for d, v in zip(way, vel[looker], strict=True)) / distance / speed
                )
                if math.acos(max(-1, min(1, cosine))) > fov / 2 + 1e-7:
                    continue
            found[looker, other] = distance
    return found


def nearest(found, looker, is_wanted):
    """(distance, index)"""
    options = [
        (d, other) for (who, other), d in found.items() if who == looker and is_wanted(other)
    ]
    return min(options, default=(math.inf, -1))


def grazed(grass, pos, bites, cell):
    """What each agent eats from `grass[x][y]`."""
    cells = [(int(x // cell), int(y // cell)) for x, y in pos]
    eaten = []
    for (x, y), bite in zip(cells, bites, strict=True):
        asked = sum(other for at, other in zip(cells, bites, strict=True) if at == (x, y))
        eaten.append(bite * min(1, grass[x][y] / asked) if bite else 0)
    return eaten


def upkeep(genes, vel):
    """A step's cost at the default settings."""
    size, speed, sight = 0.5 + genes[0], 0.2 + 1.8 * genes[1], 2 + 10 * genes[2]
    moving = 0.006 * speed * math.hypot(*vel)
    return 0.009 + 0.002 * size**2 + moving + 0.0004 * sight + 0.01 * genes[3]
