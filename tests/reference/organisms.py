"""Organisms and its checkerboard player, written for clarity alone.

`Dice` draws what the compiled game draws. `OrdinaryDice` is what one would use otherwise.
"""

import math
import random
from dataclasses import dataclass

from tests.reference.stream import Stream

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


class Dice(Stream):
    def split(self):
        return Dice(self.next_word())

    def coin(self, chance):
        """A function that tosses a biased coin. It draws the length of each run of failures."""

        def run():
            if chance == 0:
                return math.inf
            log_failure = math.log1p(-chance) if chance < 1 else -math.inf
            return int(math.log(1 - self.uniform()) / log_failure)

        failures = run()

        def toss():
            nonlocal failures
            is_success = failures == 0
            failures = run() if is_success else failures - 1
            return is_success

        return toss


class OrdinaryDice:
    def __init__(self, seed):
        generator = random.Random(seed)
        self.below, self.uniform = generator.randrange, generator.random

    def split(self):
        return self

    def coin(self, chance):
        uniform = self.uniform
        return lambda: uniform() < chance


@dataclass
class Organism:
    species: int
    energy: int
    key: int = -1
    shown: int = 0


class World:
    """A player is a function of (organism, food here, food beside, neighbours, rules, dice) that
    returns (verb, direction, external state, key).
    """

    def __init__(self, rules, players, dice):
        self.rules, self.players, self.players_dice = rules, players, dice.split()
        self.cells = [(row, col) for row in range(rules.rows) for col in range(rules.cols)]
        self.food = dict.fromkeys(self.cells, 0)
        self.organisms = {}
        for species in range(len(players)):
            while (cell := self.cells[dice.below(len(self.cells))]) in self.organisms:
                pass
            self.organisms[cell] = Organism(species, rules.max_energy)
        self.sprouts, self.doubles = dice.coin(rules.food_prob), dice.coin(rules.double_prob)

    def play_round(self):
        rules = self.rules
        for cell, units in self.food.items():
            if cell in self.organisms:
                continue
            if units == 0:
                self.food[cell] = int(self.sprouts())
            elif units < rules.max_food:
                grown = sum(self.doubles() for _ in range(units))
                self.food[cell] = min(units + grown, rules.max_food)
        for cell, organism in self.organisms.items():
            if self.food[cell] and organism.energy + rules.food_energy <= rules.max_energy:
                self.food[cell] -= 1
                organism.energy += rules.food_energy
        for cell in sorted(self.organisms):
            self.take_turn(cell)

    def take_turn(self, cell):
        rules, organism = self.rules, self.organisms[cell]
        around = [((cell[0] + y) % rules.rows, (cell[1] + x) % rules.cols) for y, x in STEPS]
        food_beside = [self.food[other] > 0 for other in around]
        neighbours = [self.organisms[c].shown if c in self.organisms else -1 for c in around]
        verb, direction, organism.shown, key = self.players[organism.species](
            organism, self.food[cell], food_beside, neighbours, rules, self.players_dice
        )
        if verb == "divide" and organism.energy - rules.move_cost <= 1:
            del self.organisms[cell]
            return
        if verb != "stay" and around[direction] in self.organisms:
            verb = "stay"
        organism.energy -= rules.stay_cost if verb == "stay" else rules.move_cost
        if organism.energy <= 0:
            del self.organisms[cell]
        elif verb == "move":
            self.organisms[around[direction]] = self.organisms.pop(cell)
        elif verb == "divide":
            child = Organism(organism.species, math.ceil(organism.energy / 2), key)
            organism.energy -= child.energy
            self.organisms[around[direction]] = child


def checkerboard(organism, food, food_beside, neighbours, rules, dice):
    """For settings at which no threshold is out of reach."""

    def choice(items):
        return items[dice.below(len(items))]

    free = [way for way in range(4) if neighbours[way] == -1]
    taken = [way for way in range(4) if neighbours[way] != -1]
    shown = neighbours[choice(taken)] if taken else dice.below(256)
    hunger = rules.food_energy + 2 * rules.move_cost
    may_divide = not taken and organism.energy > 2.2 * hunger
    if may_divide and dice.uniform() < 0.02 + 0.05 * sum(food_beside):
        return "divide", choice(free), shown, 0

    is_hungry, fed = organism.energy < hunger, [way for way in free if food_beside[way]]
    if is_hungry and (food or fed):
        ways = [] if food else fed
    elif len(taken) >= 2:
        ways = [way for way in free if (way + 2) % 4 in taken] or free
    elif food:
        ways = [way for way in free if not food_beside[way]] or free
    else:
        ways = free if dice.uniform() < (0.2 if taken else 0.1) / rules.move_cost else []
    if ways and organism.energy > rules.move_cost:
        return "move", choice(ways), shown, 0
    return "stay", None, shown, 0
