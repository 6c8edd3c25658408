"""Functions that experiment files and other processes can name."""

import os
import time

import numpy as np


def sphere(x):
    return float(((x - 1) ** 2).sum())


def slow_sphere(x):
    time.sleep(0.02)
    return sphere(x)


def slow_process_id(x):
    time.sleep(0.02)
    return float(os.getpid())


def both_ends(x):
    return np.square(x).sum(), np.square(x - 1).sum()


class Recording:
    """A function that keeps each point and value. At call `fails_at`, it raises."""

    def __init__(self, function, fails_at=None):
        self.function, self.fails_at, self.points, self.values = function, fails_at, [], []

    def __call__(self, x):
        if len(self.points) == self.fails_at:
            raise ZeroDivisionError("the simulator broke")
        self.points.append(x.copy())
        self.values.append(self.function(x))
        return self.values[-1]

    def __reduce__(self):
        """So that what it has recorded is not taken for a change of the function."""
        return type(self), (self.function,)
