import itertools

import pytest

import neuroevo


@pytest.fixture
def search(tmp_path):
    """`minimize`, quietly, and by default in a new folder."""
    numbers = itertools.count()

    def run(function, over, goal=neuroevo.minimize, **options):
        usual = {"out": tmp_path / f"run-{next(numbers)}", "threads": 1, "progress": False}
        return goal(function, over, **usual | options)

    return run
