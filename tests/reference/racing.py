"""Racing, written from docs/games/racing.md. Each ray is tried against every piece of edge."""

import math

import numpy as np

DEGREES = (-145, -110, -80, -50, -30, -12, 0, 12, 30, 50, 80, 110, 145)


class Racing:
    """`walls` is [walls, 4], and `car` is x, y and heading."""

    def __init__(self, walls, car):
        self.walls = walls
        self.x, self.y, self.heading = car
        self.speed = self.wheel = 0
        self.crashed = False

    def ray(self, degrees):
        angle = self.heading + math.radians(degrees)
        dx, dy = math.cos(angle), math.sin(angle)
        ax, ay, bx, by = self.walls.T
        with np.errstate(all="ignore"):  # car + t × direction = a + u × (b − a), by Cramer's rule
            determinant = (bx - ax) * dy - (by - ay) * dx
            t = ((bx - ax) * (ay - self.y) - (by - ay) * (ax - self.x)) / determinant
            u = (dx * (ay - self.y) - dy * (ax - self.x)) / determinant
        return t[(t >= 0) & (u >= 0) & (u <= 1)].min(initial=60)

    def observation(self):
        rays = map(self.ray, DEGREES)
        return [*((ray - 12) / (ray + 12) for ray in rays), self.speed / 20 - 1, self.wheel]

    def step(self, steering, throttle):
        self.wheel = min(max(steering, self.wheel - 0.25), self.wheel + 0.25)
        push = 16 * throttle * (1 - self.speed / 40) if throttle > 0 else 20 * throttle
        self.speed = max(0, self.speed + (push - 1) / 25)
        move = min(self.speed / 25, self.ray(0) - 2)
        self.x += move * math.cos(self.heading)
        self.y += move * math.sin(self.heading)
        radius = max(3, self.speed**2 / math.sqrt(24**2 - push**2))
        self.heading += self.wheel * self.speed / 25 / radius
        self.crashed = move < self.speed / 25 or any(map(self._ends_in_the_car, DEGREES))

    def _ends_in_the_car(self, degrees):
        length, angle = self.ray(degrees), math.radians(degrees)
        return abs(length * math.cos(angle)) < 2 and abs(length * math.sin(angle)) < 1
