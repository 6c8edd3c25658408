import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import agents


def test_the_library_runs_without_torch_or_numba(python):
    code = "import sys; from neuroevo import agents; print({'torch', 'numba'} & set(sys.modules))"
    assert python("-c", code).out.strip() == "set()"


def test_fields_are_copied_and_new_agents_are_zero_in_what_is_not_given():
    energy = np.array([1.0, 2.0])
    pop = agents.Population(2, 3, ("prey", "hunter"), energy=energy, memory=np.ones((2, 4)))
    pop.add_field("is_ill", True)
    pop.energy += 1
    assert pop.spawn(2, kind="hunter", pos=[1, 2, 3]).tolist() == [2, 3]
    assert pop.spawn(2, kind=[1, 0], energy=[7, 8]).tolist() == [4, 5]
    assert energy.tolist() == [1, 2]
    assert pop.energy.tolist() == [2, 3, 0, 0, 7, 8]
    assert pop.kind.tolist() == [0, 0, 1, 1, 1, 0]
    assert pop.is_ill.tolist() == [True] * 2 + [False] * 4
    assert pop.memory.sum(1).tolist() == [4, 4, 0, 0, 0, 0]
    assert pop.pos[:, 2].tolist() == [0, 0, 3, 3, 0, 0]


@given(st.lists(st.tuples(st.integers(0, 5), st.lists(st.integers(0, 99))), max_size=8))
def test_survivors_keep_their_order_and_no_id_is_used_again(rounds):
    pop, alive, born = agents.Population(0, tag=0), [], 0
    for births, deaths in rounds:
        pop.spawn(births, tag=np.arange(born, born + births))
        alive, born = [*alive, *range(born, born + births)], born + births
        doomed = [index % len(alive) for index in deaths if alive]
        pop.kill(doomed)
        alive = [tag for index, tag in enumerate(alive) if index not in doomed]
        assert pop.id.tolist() == pop.tag.tolist() == alive
        ids = range(-1, born + 2)
        assert pop.index_of(ids).tolist() == [alive.index(i) if i in alive else -1 for i in ids]


def test_a_step_moves_agents_no_faster_than_the_limit():
    pop = agents.Population(3, vel=[[3, 4], [0, 1], [0, 0]])
    pop.step(2, max_speed=2.5)
    assert pop.pos.tolist() == [[3, 4], [0, 2], [0, 0]]
    assert pop.vel[0].tolist() == [1.5, 2]


def test_an_assigned_field_stays_in_step_and_a_copy_is_independent():
    pop = agents.Population(3, energy=0.0)
    pop.energy = [1, 2, 3]
    twin = copy.deepcopy(pop)
    pop.kill([0])
    assert (pop.energy.tolist(), pop.energy.dtype) == ([2, 3], np.float64)
    assert twin.energy.tolist() == [1, 2, 3]


def test_births_and_deaths_clear_the_senses():
    pop = agents.Population(2)
    for change in (lambda: pop.spawn(1), lambda: pop.kill([0])):
        assert pop.sense(1) is pop.senses
        change()
        assert pop.senses is None


@pytest.mark.parametrize(
    "arguments",
    [{"n": -1}, {"n": 1.5}, {"dim": 0}, {"kinds": ()}, {"kinds": "ab"}, {"kinds": ("a", "a")}],
)
def test_an_impossible_population_is_refused(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} should be"):
        agents.Population(**{"n": 1} | arguments)


def test_a_population_past_either_cap_is_refused_before_it_is_allocated():
    with pytest.raises(agents.PopulationLimitError, match="cap of 2,000,000"):
        agents.Population(10**12)
    with pytest.raises(agents.PopulationLimitError, match="max_bytes"):
        agents.Genome(agents.Population(1000), {}, weight_count=10**9)
