import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo_envs import canvas
from tests.envs.racing.drawings import drawn, make, pilot, race
from tests.reference.racing import Racing

seeds = st.integers(0, 2**64 - 1)


def edges_of(state):
    return state.left[: state.gates + 1], state.right[: state.gates + 1]


def walls_along(*edges):
    starts, ends = (
        np.concatenate([each[cut] for each in edges]) for cut in (np.s_[:-1], np.s_[1:])
    )
    return np.stack([starts.real, starts.imag, ends.real, ends.imag], 1)


def walls_of_cells(circuit):
    """Each side of a cell that has road on just one hand."""
    down, across = (np.argwhere(np.diff(circuit.road, axis=axis))[:, ::-1] for axis in (1, 0))
    sides = np.r_[np.tile(down, 2) + np.r_[1, 0, 1, 1], np.tile(across, 2) + np.r_[0, 1, 1, 1]]
    return sides / circuit.cells_a_metre


def compare(env, seed, walls, recklessness, tolerance):
    """Drive the game and the reference alike, and yield both after each step."""
    seen, state, chance = env.reset(seed=seed)[0], env.state, np.random.default_rng(seed)
    naive = Racing(walls(state), (state.x, state.y, state.heading))
    for _ in range(120):
        assert seen == pytest.approx(naive.observation(), abs=tolerance)
        assert seen in env.observation_space
        action = (pilot(seen, 15) + recklessness * chance.uniform(-1, 2, 2)).clip(-1, 1)
        seen, _, has_ended, _, info = env.step(action := action.astype(np.float32))
        naive.step(*action.tolist())
        assert has_ended == info["crashed"] == naive.crashed
        if has_ended:
            return
        yield info, naive


@given(seeds, st.floats(0, 2))
@settings(max_examples=12)
def test_it_drives_as_the_reference_does(seed, recklessness):
    env = make()
    env.reset(seed=seed)
    middle = sum(edges_of(env.state)) / 2
    along = np.append(0, np.cumsum(abs(np.diff(middle))))
    metres = np.arange(0, along[-1], 0.5)
    middle = np.interp(metres, along, middle)
    start = metres[abs(middle - complex(env.state.x, env.state.y)).argmin()]
    steps = compare(env, seed, lambda state: walls_along(*edges_of(state)), recklessness, 1e-6)
    for info, naive in steps:
        # The game's own measure need only be near that of the middle's nearest point.
        nearest = metres[abs(middle - complex(naive.x, naive.y)).argmin()]
        miss = (info["laps"] * along[-1] - (nearest - start) + 100) % along[-1] - 100
        assert abs(miss) < 10


@pytest.mark.slow
@pytest.mark.parametrize("recklessness", [0, 2])
def test_it_drives_a_picture_as_the_reference_does(recklessness, tmp_path):
    drawn().save(path := tmp_path / "track.png")
    env = make(track=path)
    walls = walls_of_cells(env.game.track.circuit)
    steps = list(compare(env, 0, lambda _: walls, recklessness, 1e-5))  # its rays are float32
    assert (len(steps) < 120) == (recklessness > 0)


@given(seeds)
@settings(max_examples=60)
def test_no_edge_of_a_seeded_track_crosses_another_and_the_car_fits(seed):
    env = make()
    env.reset(seed=seed)
    left, right = edges_of(env.state)
    starts, ways = np.r_[left[:-1], right[:-1]], np.r_[np.diff(left), np.diff(right)]
    first, last = (
        (ways.conj()[:, None] * (ends - starts[:, None])).imag for ends in (starts, starts + ways)
    )
    straddles = first * last < -1e-9
    assert not (straddles & straddles.T).any()
    assert (left[0], right[0]) == (left[-1], right[-1])
    assert abs(left[:, None] - right).min() > 3.5
    assert not env.step([0, 1])[2]


def test_each_seed_is_another_track_and_they_go_both_ways_round():
    env, areas = make(), []
    for seed in range(100):
        env.reset(seed=seed)
        left, _ = edges_of(env.state)
        areas.append((left[:-1].conj() * left[1:]).imag.sum())
    assert len(set(areas)) == 100
    assert 30 < sum(area > 0 for area in areas) < 70


def test_the_rewards_add_up_to_100_and_the_mean_speed():
    env, total, has_ended = make(laps=2), 0, False
    seen, _ = env.reset(seed=3)
    while not has_ended:
        seen, reward, has_ended, _, info = env.step(pilot(seen))
        total += reward
    speed = 2 * env.state.length / (info["steps"] / 25)
    assert (info["laps"], info["won"], info["crashed"]) == (2, True, False)
    assert total == pytest.approx(info["score"]) == pytest.approx(100 + speed, abs=0.01)


def test_standing_still_ends_after_five_seconds():
    info, is_truncated = race(make(), 0, lambda _: [0, 0])
    assert (is_truncated, info["steps"], info["score"], info["crashed"]) == (True, 125, 0, False)


def test_a_lap_the_wrong_way_round_gains_nothing():
    env = make()
    env.reset(seed=0)
    env.state.heading += np.pi
    outcomes = [env.step([0, 0])]
    while not any(outcomes[-1][2:4]):
        outcomes.append(env.step(pilot(outcomes[-1][0])))
    assert env.state.distance < -20
    assert (len(outcomes), outcomes[-1][4]["laps"]) == (125, 0)


def test_the_leader_is_gold_and_casts_the_rays_wherever_it_stands_in_the_list():
    behind, ahead = make(), make()
    for env, steps in ((behind, 0), (ahead, 60)):
        seen, _ = env.reset(seed=0)
        for _ in range(steps):
            seen, *_ = env.step(pilot(seen, 20))

    def gold(*envs):
        picture = ahead.game.draw_together([env.state for env in envs])
        return (canvas.pixels(picture) == canvas.GOLD).all(2)

    assert gold(ahead).sum() > 100
    for field in (gold(behind, ahead), gold(ahead, behind)):
        assert (field != gold(ahead)).sum() < 10 < (field != gold(behind)).sum() / 10
