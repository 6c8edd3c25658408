"""A run's engines: one for its env, and one for each changed env that it is playing."""

from collections.abc import Callable, Collection

from neuroevo.engines import Engine, Task


class Engines:
    def __init__(self, task: Task, make: Callable[[Task], Engine]) -> None:
        self.main, self._make = make(task), make
        # An engine's own task may differ from the one that it was asked for, and tasks do not hash.
        self._tasks, self._engines = [task], [self.main]

    def of(self, task: Task) -> Engine:
        if task not in self._tasks:
            self._engines.append(self._make(task))
            self._tasks.append(task)
        return self._engines[self._tasks.index(task)]

    def keep_only(self, tasks: Collection[Task]) -> None:
        """Close the others, apart from `main`."""
        for index in reversed(range(1, len(self._tasks))):
            if self._tasks[index] not in tasks:
                del self._tasks[index]
                self._engines.pop(index).close()

    def close(self) -> None:
        self.keep_only(())
        self.main.close()
