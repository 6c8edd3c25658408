"""Flappy as docs/games/flappy.md describes it, with a list of pipes and overlapping rectangles."""

from tests.reference.stream import Stream


def overlap(first, second):
    """Of two rectangles (left, bottom, right, top). Touching is not overlapping."""
    return all(first[low] < second[low + 2] and second[low] < first[low + 2] for low in (0, 1))


class Flappy:
    def __init__(self, seed, pipes=100, gap=100):
        stream = Stream(seed)
        self.centres = [100 + stream.below(181) for _ in range(pipes + 2)]
        self.goal, self.gap = pipes, gap
        self.x, self.y, self.climb = 0, 190, 0
        self.steps = self.score = 0

    def far_side(self, pipe):
        return 290 + 240 * pipe

    def walls(self):
        yield -(10**9), -1000, 10**9, 0
        yield -(10**9), 380, 10**9, 1000
        for pipe, centre in enumerate(self.centres):
            left, right = self.far_side(pipe) - 55, self.far_side(pipe)
            yield left, 0, right, centre - self.gap / 2
            yield left, centre + self.gap / 2, right, 380

    def step(self, action):
        """The reward, and whether the game is over."""
        self.steps += 1
        self.climb = 9 if action == 1 else max(self.climb - 1, -12)
        self.x, self.y = self.x + 5, self.y + self.climb
        bird = self.x - 10, self.y - 10, self.x + 10, self.y + 10
        if any(overlap(bird, wall) for wall in self.walls()):
            return 0.0, True
        before = self.score
        self.score = sum(self.far_side(pipe) <= bird[0] for pipe in range(self.goal))
        return float(self.score - before), self.score == self.goal

    def info(self):
        return {"score": self.score, "steps": self.steps, "won": self.score == self.goal}

    def observation(self):
        return [
            (self.centres[self.score] - self.y) / 380,
            (self.centres[self.score + 1] - self.y) / 380,
            (self.far_side(self.score) - (self.x - 10)) / 300,
            self.climb / 12,
        ]
