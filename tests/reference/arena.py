"""The arena and its classic recipe in plain Python, on lists and dicts.

`dice` has `below` and `uniform`. With a `Stream`, it draws what the compiled rules do.
"""

from dataclasses import dataclass

STRENGTH, DEXTERITY, CONSTITUTION, EFFICIENCY, RECOVERY, CHARISMA, MUTATION, WISDOM = range(8)
DIRECTIONS = [(-1, 0), (0, 1), (1, 0), (0, -1)]
NEARBY = [(r, c) for r in range(-3, 4) for c in range(-3, 4) if 0 < abs(r) + abs(c) <= 3]
FOOD, POISON, HAZARD, WALL, EMPTY = "*!~#."
BECAME = {"food": 8, "obstacle": 9, "entity": 10, "red": 13, "blue": 14, "yellow": 15}
CEASED = {"food": 11, "obstacle": 12, "entity": 4, "red": 16, "blue": 17, "yellow": 18}
STAY = 4


@dataclass
class Genes:
    stats: list
    priorities: list
    actions: list
    moves: list

    def effect(self, stat, at_1, at_100):
        return at_1 + (at_100 - at_1) * (self.stats[stat] - 1) / 99


class Body:
    def __init__(self, genes, cell, facing):
        self.genes, self.cell, self.facing = genes, cell, facing
        self.score = self.due_at = 0
        self.energy = self.full_energy = round(genes.effect(EFFICIENCY, 3, 7))
        self.memory, self.conditions, self.events = set(), set(), set()
        self.last_action, self.last_move = 0, STAY
        self.came_from = None


class Round:
    def __init__(self, dice, everyone, rows=20, cols=20, shares=(0.45, 0.05, 0.05, 0.05)):
        self.dice, self.tick, self.board = dice, 0, {}
        while list(self.board.values()).count(EMPTY) < len(everyone):
            self.board = {(r, c): self.draw_cell(shares) for r in range(rows) for c in range(cols)}
        self.bodies, self.occupants = [], {}
        while len(self.bodies) < len(everyone):
            cell = dice.below(rows), dice.below(cols)
            if self.board[cell] == EMPTY and cell not in self.occupants:
                self.bodies.append(Body(everyone[len(self.bodies)], cell, dice.below(4)))
                self.occupants[cell] = self.bodies[-1]

    def draw_cell(self, shares):
        lot = self.dice.uniform()
        for kind, share in zip((FOOD, POISON, HAZARD, WALL), shares, strict=True):
            if (lot := lot - share) < 0:
                return kind
        return EMPTY

    def ground(self, cell):
        return self.board.get(cell, WALL)

    def play(self, ticks=250):
        for _ in range(ticks):
            self.play_tick()
        return [body.score for body in self.bodies]

    def play_tick(self):
        due = [body for body in self.bodies if body.due_at < self.tick + 1 - 1e-6]
        fired = [self.notice(body) for body in due]
        for body, percept in zip(due, fired, strict=True):
            self.act(body, body.genes.actions[percept], body.genes.moves[percept])
        shuffle(self.dice, due)
        self.displaced, self.arrived = [], []
        for body in due:
            if body.last_move != STAY and body not in self.displaced:
                self.move(body)
        for body in self.bodies:
            self.eat(body)
        self.tick += 1

    def true_percepts(self, body):
        true, body.events = body.events, set()
        if body.energy == 0:
            body.energy = body.full_energy
            true.add(1)
        if body.energy < 3:
            true.add(7)
        if self.dice.uniform() < 0.1:
            true.add(19)

        row, col = body.cell
        near = [(row + r, col + c) for r, c in NEARBY]
        grounds = {self.ground(cell) for cell in [body.cell, *near]}
        conditions = set(body.memory)
        if FOOD in grounds or POISON in grounds:
            conditions.add("food")
        if WALL in grounds or HAZARD in grounds:
            conditions.add("obstacle")
        if any(cell in self.occupants for cell in near):
            conditions.add("entity")
        true |= {BECAME[name] for name in conditions - body.conditions}
        true |= {CEASED[name] for name in body.conditions - conditions}
        body.conditions = conditions

        for side, turn in enumerate((0, -1, 1, 2)):
            cell = ahead(body.cell, body.facing + turn)
            ground = self.ground(cell)
            things = ground == WALL, ground == HAZARD, ground in "*!", cell in self.occupants
            for thing, is_there in enumerate(things):
                if is_there:
                    true |= {20 + 4 * thing + side, 37 + thing}
            if side == 0 and ground in "*!":
                true.add(41 if ground == POISON else 42)
        if not true & {37, 38, 39, 40}:
            true.add(36)
        return true

    def notice(self, body):
        lots = {percept: self.dice.uniform() for percept in sorted(self.true_percepts(body))}
        miss = body.genes.effect(WISDOM, 0.3, 0.01)
        body.noticed = [0] + [percept for percept, lot in lots.items() if lot >= miss]
        priorities = body.genes.priorities
        ruled = [percept for percept in body.noticed if priorities[percept]]
        return max(ruled, key=lambda percept: (priorities[percept], lots[percept]), default=0)

    def act(self, body, action, move):
        if action != 15:
            body.last_action = self.dice.below(15) if action == 16 else action
        action = body.last_action
        if action in (1, 2, 3):
            body.facing = (body.facing + (-1, 1, 2)[action - 1]) % 4
        elif action in (4, 5, 6):
            kinds = ("*!", "#", "~")[action - 4]
            self.face(body, lambda cell: self.ground(cell) in kinds)
        elif action == 7:
            self.face(body, lambda cell: cell in self.occupants)
        elif action >= 9:
            colour = ("red", "blue", "yellow")[(action - 9) // 2]
            body.memory = body.memory | {colour} if action % 2 else body.memory - {colour}
        if move != 5:
            body.last_move = self.dice.below(5) if move == 6 else move
        body.energy = 0 if action == 8 else body.energy - 1
        if body.energy:
            body.due_at += body.genes.effect(DEXTERITY, 5, 1)
        else:
            body.due_at += round(body.genes.effect(RECOVERY, 30, 18))

    def face(self, body, is_wanted):
        row, col = body.cell
        found = [(r, c) for r, c in NEARBY if is_wanted((row + r, col + c))]
        if found:
            nearest = min(abs(r) + abs(c) for r, c in found)
            r, c = choice(self.dice, [(r, c) for r, c in found if abs(r) + abs(c) == nearest])
            is_sideways = self.dice.below(2) if abs(r) == abs(c) else abs(c) > abs(r)
            body.facing = (1 if c > 0 else 3) if is_sideways else (2 if r > 0 else 0)

    def move(self, body):
        target = ahead(body.cell, body.facing + (0, 2, 1, -1)[body.last_move])
        other = self.occupants.get(target)
        if self.ground(target) == WALL or (other and not self.wins_push(body, other)):
            body.events.add(2)
            return
        del self.occupants[body.cell]
        if other:
            if other in self.arrived and other.came_from not in self.occupants:
                self.place(other, other.came_from)
            else:
                around = [ahead(target, facing) for facing in range(4)]
                free = [c for c in around if self.ground(c) != WALL and c not in self.occupants]
                self.place(other, choice(self.dice, free))
            other.events.add(6)
            self.displaced.append(other)
        self.place(body, target)

    def wins_push(self, mover, other):
        ours, theirs = (b.genes.stats[STRENGTH] + self.dice.below(11) - 5 for b in (mover, other))
        wins = self.dice.below(2) if ours == theirs else ours > theirs
        winner, loser = (mover, other) if wins else (other, mover)
        winner.score += 1
        loser.score -= 1
        return wins

    def place(self, body, cell):
        body.came_from, body.cell = body.cell, cell
        self.occupants[cell] = body
        self.arrived.append(body)

    def eat(self, body):
        ground = self.board[body.cell]
        if ground == HAZARD:
            body.score -= 1 - body.genes.effect(CONSTITUTION, 0, 0.75)
            body.events.add(5)
        elif ground != EMPTY:
            if ground == FOOD:
                body.score += 10 * (1 + body.genes.effect(CHARISMA, 0, 0.5))
            else:
                body.score -= 10 * (1 - body.genes.effect(CONSTITUTION, 0, 0.75))
            body.events.add(3)
            self.board[body.cell] = EMPTY


def ahead(cell, facing):
    down, right = DIRECTIONS[facing % 4]
    return cell[0] + down, cell[1] + right


def choice(dice, items):
    return items[dice.below(len(items))]


def shuffle(dice, items):
    for index in range(len(items) - 1, 0, -1):
        other = dice.below(index + 1)
        items[index], items[other] = items[other], items[index]


def random_genes(dice):
    stats = []
    while not 1 <= 400 - sum(stats) <= 100:
        stats = [1 + dice.below(100) for _ in range(7)]
    rules = [
        (percept and 1 + dice.below(100), dice.below(17), dice.below(7)) for percept in range(43)
    ]
    return Genes([*stats, 400 - sum(stats)], *map(list, zip(*rules, strict=True)))


def child_of(dice, parent):
    child = Genes(*map(list, vars(parent).values()))

    def up_to(at_1, at_100):
        return 1 + dice.below(round(parent.effect(MUTATION, at_1, at_100)))

    for percept in range(43):
        if dice.uniform() < parent.effect(MUTATION, 0.01, 0.05):
            if dice.uniform() < 0.8:
                child.actions[percept] = dice.below(17)
            else:
                child.moves[percept] = dice.below(7)
        if parent.priorities[percept] and dice.uniform() < parent.effect(MUTATION, 0.1, 0.2):
            shifted = parent.priorities[percept] + up_to(3, 10) * choice(dice, (-1, 1))
            child.priorities[percept] = min(max(shifted, 1), 100)
    if dice.uniform() < parent.effect(MUTATION, 0.25, 0.5):
        raised, count = [], up_to(2, 6)
        while len(raised) < count:
            if (stat := dice.below(8)) in raised:
                continue
            raised.append(stat)
            amount, payer = min(up_to(3, 10), 100 - child.stats[stat]), stat
            while payer == stat or child.stats[payer] <= amount:
                payer = dice.below(8)
            child.stats[stat] += amount
            child.stats[payer] -= amount
    return child


def next_generation(dice, everyone, scores):
    order = list(range(len(everyone)))
    shuffle(dice, order)
    order.sort(key=lambda seat: -round(scores[seat], 6))
    parents = zip(order, (6, 4, 3, 2, 2), strict=False)
    children = [child_of(dice, everyone[seat]) for seat, count in parents for _ in range(count)]
    return children + [random_genes(dice) for _ in range(len(everyone) - len(children))]
