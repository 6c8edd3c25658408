"""Each feature of the `moves` observation, straight from its definition."""

from collections import deque

NAMES = """fatal eats straight open_ahead free_neighbours neighbour_wait room tail_reachable
tail_distance exit_wait trapped fruit_gain fruit_manhattan fruit_reachable fruit_distance fruit_wait
fruit_neighbours regions new_regions new_dead_ends length nearly_full hunger""".split()  # noqa: SIM905


def around(cell):
    row, col = cell
    return [(row - 1, col), (row, col + 1), (row + 1, col), (row, col - 1)]


def distances(start, free):
    found, queue = {start: 0}, deque([start])
    while queue:
        cell = queue.popleft()
        for near in around(cell):
            if near in free and near not in found:
                found[near] = found[cell] + 1
                queue.append(near)
    return found


def wait(body, region):
    beside = (
        n for n, cell in enumerate(body[::-1]) if any(near in region for near in around(cell))
    )
    return next(beside, len(body) - 1)


def exits(cell, free, body):
    return sum(near in free or near in (body[0], body[-1]) for near in around(cell))


def shape(game, body):
    free = set(game.cells) - set(body)
    regions, unseen = 0, set(free)
    while unseen:
        unseen -= distances(unseen.pop(), free).keys()
        regions += 1
    return regions, sum(exits(cell, free, body) <= 1 for cell in free)


def features(game, action):
    row = dict.fromkeys(NAMES, 0)
    body = None if game.won else game.body_after(action)
    if body is None:
        return row | {"fatal": 1}
    head, tail, fruit = body[0], body[-1], game.fruit
    cells, span = len(game.cells), game.rows + game.cols
    free = set(game.cells) - set(body)
    reach = distances(head, free)
    before, now = (abs(row - fruit[0]) + abs(col - fruit[1]) for row, col in (game.body[0], head))
    row |= {
        "eats": head == fruit,
        "straight": action == game.heading,
        "open_ahead": around(head)[action] in free,
        "free_neighbours": sum(near in free for near in around(head)) / 3,
        "neighbour_wait": wait(body, {head}) / len(body),
        "room": (len(reach) - 1) / len(free) if free else 0,
        "fruit_gain": before - now,
        "fruit_manhattan": 2 * now / span,
        "length": 2 * len(body) / cells - 1,
        "nearly_full": 4 / (4 + len(free)),
    }
    if to_tail := [reach[cell] for cell in (tail, *around(tail)) if cell in reach]:
        row |= {"tail_reachable": 1, "tail_distance": min(to_tail) / span}
    else:
        row |= {
            "exit_wait": min(2 * wait(body, reach) / span, 2),
            "trapped": wait(body, reach) >= len(reach),
        }
    if fruit in reach:
        row |= {"fruit_reachable": 1, "fruit_distance": 2 * reach[fruit] / span}
    else:
        row["fruit_wait"] = 2 * wait(body, distances(fruit, free)) / cells
    if head != fruit:
        row |= {
            "fruit_neighbours": exits(fruit, free, body) / 2 - 1,
            "hunger": (game.hunger + 1) / cells,
        }
    old, new = shape(game, game.body), shape(game, body)
    row |= {
        "regions": (min(new[0], 6) - 1) / 2,
        "new_regions": new[0] - old[0],
        "new_dead_ends": new[1] - old[1],
    }
    return {name: max(-4, min(value, 4)) for name, value in row.items()}
