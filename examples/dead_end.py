"""A maze whose reward leads into a dead end. The way to the goal first leads away from it.

python -m neuroevo.train --env examples.dead_end:DeadEnd-v0
"""

import math

import gymnasium as gym
import numpy as np

MAZE = """
###########
#....G....#
#.........#
#.#######.#
#.#.....#.#
#.#.....#.#
#.#..S..#.#
#.#.....#.#
#.........#
#.........#
###########
"""
SPEED, BONUS = 0.5, 10


class DeadEnd(gym.Env):
    """A point that sees where it is, and is paid for getting nearer to the goal.

    Reaching the goal pays `BONUS` too, so only then is an episode's reward above that.
    """

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, maze=MAZE):
        self.rows = maze.split()
        places = {
            mark: (x + 0.5, y + 0.5)
            for y, row in enumerate(self.rows)
            for x, mark in enumerate(row)
        }
        self.start, self.goal = places["S"], places["G"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.y = (self.start + self.np_random.uniform(-0.2, 0.2, 2)).tolist()
        return self._observe(), {}

    def step(self, action):
        before = math.dist((self.x, self.y), self.goal)
        across, down = SPEED * float(action[0]), SPEED * float(action[1])
        if self._is_free(self.x + across, self.y):
            self.x += across
        if self._is_free(self.x, self.y + down):
            self.y += down
        after = math.dist((self.x, self.y), self.goal)
        has_arrived = after < 1
        return self._observe(), before - after + BONUS * has_arrived, has_arrived, False, {}

    def _is_free(self, x, y):
        return self.rows[int(y)][int(x)] != "#"

    def _observe(self):
        return np.float32([2 * self.x / len(self.rows[0]) - 1, 2 * self.y / len(self.rows) - 1])


gym.register("DeadEnd-v0", DeadEnd, max_episode_steps=100)
