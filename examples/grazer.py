"""A player for Organisms: `python -m neuroevo.tournament --players classic,examples/grazer.py`"""

from neuroevo_envs.organisms import Action, Player, Senses, divide, move, stay


class Grazer(Player):
    def born(self, key: int) -> None:
        self.heading = key % 4

    def act(self, senses: Senses) -> Action:
        free = senses.free
        fed = [direction for direction in free if senses.food_beside[direction]]
        if fed and senses.energy > 0.7 * senses.max_energy:
            return divide(self.random.choice(fed), key=self.heading + 1)
        if fed and not senses.food:
            return move(self.random.choice(fed))
        if self.heading in free and self.random.random() < 0.02:
            return move(self.heading)
        return stay()
