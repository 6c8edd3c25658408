"""Volleyball as docs/games/volley.md describes it, with complex numbers for places and speeds."""

from dataclasses import dataclass

from tests.reference.stream import Stream

CLEAR = 0.1 / 30


@dataclass
class Body:
    at: complex
    radius: float
    speed: complex = 0j


class Volley:
    def __init__(self, seed, points=5, max_steps=3000, lag=0):
        self.lag, self.reds = lag, (0, 0, 0)
        self.stream, self.goal, self.max_steps = Stream(seed), points, max_steps
        self.players = [Body(complex(x, 1.5), 1.5) for x in (-12, 12)]
        self.points, self.steps, self.touched = [0, 0], 0, set()
        self.serve()

    def serve(self):
        speed = complex(self.stream.uniform() * 40 - 20, self.stream.uniform() * 15 + 10)
        self.ball, self.served = Body(12j, 0.5, speed), self.steps

    def step(self, buttons):
        """The reward of each seat, and whether the game is won or cut off."""
        self.steps += 1
        if self.lag == 0 or self.stream.uniform() >= self.lag:
            self.reds = buttons[1]
        for player, pressed in zip(self.players, (buttons[0], self.reds), strict=True):
            self.move(player, *pressed)
        ball, before = self.ball, self.ball.at.real
        if self.steps - self.served > 30:
            ball.speed -= 29.4j / 30
            ball.speed *= min(1, 22.5 / abs(ball.speed))
            ball.at += ball.speed / 30
        for name, body in zip(
            ("left", "right", "top"), [*self.players, Body(3.5j, 0.5)], strict=True
        ):
            if abs(ball.at - body.at) < 0.5 + body.radius:
                self.touched.add(name)
                line = (ball.at - body.at) / abs(ball.at - body.at)
                while abs(ball.at - body.at) < 0.5 + body.radius:
                    ball.at += 0.1 * line
                ball.speed = body.speed - ((ball.speed - body.speed) / line).conjugate() * line
        rewards = [0, 0]
        if ball.at.imag <= 2:
            winner = 0 if ball.at.real > 0 else 1
            self.points[winner] += 1
            rewards[winner], rewards[1 - winner] = 1, -1
            self.serve()
        else:
            self.reflect(before)
        is_won = self.goal in self.points
        return rewards, is_won, not is_won and self.steps == self.max_steps

    def move(self, player, forward, backward, jump):
        to_fence = 1 if player.at.real < 0 else -1
        vx, vy = 17.5 * to_fence * (int(forward) - int(backward)), player.speed.imag - 29.4 / 30
        if player.at.imag <= 1.5 + CLEAR:
            vy = 13.5 if jump else 0
        x, y = player.at.real + vx / 30, player.at.imag + vy / 30
        if y <= 1.5:
            y, vy = 1.5, 0
        if not 2 < abs(x) < 22.5:
            x, vx = -to_fence * (2 if abs(x) <= 2 else 22.5), 0
        player.at, player.speed = complex(x, y), complex(vx, vy)

    def reflect(self, before):
        """No ball comes near the ceiling."""
        x, y = self.ball.at.real, self.ball.at.imag
        for side in (-1, 1):
            if side * x >= 23.5:
                name, rest = "wall", side * (23.5 - CLEAR)
            elif side * before > 1 >= side * x and y <= 3.5:
                name, rest = "fence", side * (1 + CLEAR)
            else:
                continue
            self.touched.add(name)
            self.ball.at, self.ball.speed = complex(rest, y), -self.ball.speed.conjugate()

    def observation(self, seat):
        side = 1 if seat else -1
        seen = (self.players[seat], side), (self.ball, side), (self.players[1 - seat], -side)
        return [
            value / 10
            for body, sign in seen
            for point in (body.at, body.speed)
            for value in (sign * point.real, point.imag)
        ]
