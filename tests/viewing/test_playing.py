"""`play`, without a window."""

import numpy as np
import pytest
from gymnasium.spaces import Box

from neuroevo.engines import Task
from neuroevo.engines.seated.task import seated_task
from neuroevo.viewing.windows.controls import Keys
from neuroevo.viewing.windows.human import HumanGame
from neuroevo.viewing.windows.steering import Steering, Timing
from neuroevo.viewing.windows.versus import Versus
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError
from tests.viewing.frames import words_in
from tests.viewing.test_windows import SEED


def tap(game, *keys):
    for key in keys:
        assert game.press(key)
        game.release(key)


def test_keys_queue_up_and_a_repeated_one_counts_once():
    game = HumanGame(Task("neuroevo/Snake-v0"), SEED, pace=7)
    assert not game.advance()
    tap(game, pygame.K_w, pygame.K_w, pygame.K_UP, pygame.K_d, pygame.K_UP)
    heads = [game.advance() and game.live.env.unwrapped.body[0] for _ in range(4)]
    assert heads == [(4, 5), (4, 6), (3, 6), (2, 6)]


def test_a_held_key_acts_in_every_step_and_outlasts_a_tap_of_another():
    keys = Keys(["left", "stay", "right"], 0, rate=30, idle=1, keeps_going=False)
    assert keys.take() is None
    keys.press(pygame.K_RIGHT)
    assert [keys.take() for _ in range(3)] == [2, 2, 2]
    tap(keys, pygame.K_LEFT)
    assert [keys.take() for _ in range(3)] == [0, 2, 2]
    keys.release(pygame.K_RIGHT)
    assert keys.take() == 1


def test_in_a_game_that_waits_a_held_key_repeats_only_after_a_while():
    keys = Keys(["left", "right"], 0, rate=10, idle=None, keeps_going=False)
    keys.press(pygame.K_RIGHT)
    assert [keys.take() for _ in range(5)] == [1, None, None, 1, 1]


def test_two_keys_together_play_the_action_that_is_named_after_both():
    names = ["noop", "fire", "up", "right", "upright", "rightfire", "uprightfire"]
    keys, played = Keys(names, 0, 30, idle=0, keeps_going=False), []
    for key in (pygame.K_RIGHT, pygame.K_SPACE, pygame.K_UP):
        keys.press(key)
        played += [names[keys.take()]]
    keys.release(pygame.K_SPACE)
    assert [*played, names[keys.take()]] == ["right", "rightfire", "uprightfire", "upright"]


def test_the_keys_of_a_box_push_each_number_to_a_bound():
    car = Box(np.float32([-1, 0, 0, -np.inf]), np.float32([1, 1, 0.5, np.inf]))
    pad = Steering(car, ["steer", "gas", "brake", "trim"], 50, Timing()).controls
    assert pad.legend()[:4] == ["Left: steer -", "Right: steer +", "Up: gas +", "Down: brake +"]
    assert pad.take() is None
    pad.press(pygame.K_LEFT), pad.press(pygame.K_UP), tap(pad, pygame.K_DOWN, pygame.K_a)
    assert [pad.take().tolist() for _ in range(2)] == [[-1, 1, 0.5, -1], [-1, 1, 0, 0]]
    pad.press(pygame.K_RIGHT)
    assert pad.take().tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("keys", "cause"), [({"jump": "spce"}, "Did you mean 'space'"), ({"hop": "w"}, "action 'hop'")]
)
def test_a_games_unknown_key_or_action_is_named(keys, cause):
    with pytest.raises(InputError, match=cause):
        Keys(["wait", "jump"], 0, 30, 0, False, keys)


@pytest.mark.parametrize(("seat", "side"), [(0, "left"), (1, "right")])
def test_on_either_side_of_the_court_the_right_arrow_runs_right_while_jumping(seat, side):
    game = Versus(Task("neuroevo/Volley-v0"), 0, lambda _: [0, 1, 0], Timing(), seat)
    assert not game.advance()
    game.press(pygame.K_RIGHT), game.advance(), tap(game, pygame.K_SPACE)
    assert all(game.advance() for _ in range(3))
    state = game.env.unwrapped.state_record
    you, rival = state[side], state["left" if seat else "right"]
    assert (state.info.steps, you["vx"], you["y"] > 2, abs(rival["x"]) > 14) == (
        4,
        17.5,
        True,
        True,
    )


def test_a_click_drops_a_disc_and_the_rival_replies_after_a_moment():
    game = Versus(Task("neuroevo/ConnectFour-v0"), 0, lambda _: 0, Timing())
    state = game.env.unwrapped.state_record
    game.click(game.draw().width - 30, 200)
    assert [game.advance() for _ in range(10)] == [True, *[False] * 7, True, False]
    for _ in range(3):
        tap(game, pygame.K_7)
        for _ in range(9):
            game.advance()
    assert Task("neuroevo/ConnectFour-v0").game.grid(state)[2:, [0, 6]].T.tolist() == [
        [-1, 1, 1, 1],
        [0, 0, 0, 0],
    ]
    assert "You won, with a score of 1" in game.status()


def test_a_pettingzoo_env_is_played_from_each_seat_in_turn_and_its_mask_is_kept():
    task = seated_task({"id": "pettingzoo.classic.tictactoe_v3:env"})
    game = Versus(task, 0, lambda _: 4, Timing(), number=1)
    assert (game.advance(), "You are player_2" in game.status()) == (True, True)
    tap(game, pygame.K_4)
    assert (game.advance(), game.steps, "not allowed" in game.status()) == (True, 0, True)
    assert max(game.draw().size) < 900


@pytest.mark.parametrize(
    ("names", "idle", "legend"),
    [
        (["glide", "flap"], 0, ["0: glide", "Space: flap"]),
        (["wait", "drop"], 0, ["0: wait", "Space: drop"]),
        (["turn left", "left", "dig"], None, ["0: turn left", "Left: left", "2: dig"]),
        (["action 0", "action 1"], None, ["Left: action 0", "Right: action 1"]),
        (["noop", "fire", "right"], 0, ["0: noop", "Space: fire", "Right: right"]),
    ],
)
def test_an_action_gets_the_key_that_its_name_suggests(names, idle, legend):
    assert Keys(names, 0, 10, idle, keeps_going=False).legend() == legend


def test_digits_play_an_env_that_is_not_ours_and_its_mask_is_kept():
    game, env = HumanGame(Task("Taxi"), 3), Task("Taxi").make_env()
    _, info = env.reset(seed=3)
    mask = info["action_mask"].tolist()
    tap(game, pygame.K_0 + mask.index(0), pygame.K_0 + mask.index(1))
    game.advance()
    assert (game.live.steps, "not allowed" in game.status()) == (0, True)
    game.advance()
    assert (game.live.observation, game.live.score) == env.step(mask.index(1))[:2]
    assert not game.advance()
    assert any("5: action 5" in text for text in words_in(game))


def test_an_action_of_several_parts_is_picked_from_a_menu():
    game = HumanGame(Task("tests.toy_games:Echo-v0", acts="multi_discrete"), 1)
    size = game.draw().size
    tap(game, pygame.K_RIGHT, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RETURN)
    assert game.advance()
    assert game.live.score == 1 * 2 + 1  # Echo pays the index of (1, 1) among 3 × 2
    assert game.draw().size == size


def test_a_users_own_game_runs_in_real_time_on_its_idle_action():
    game = HumanGame(Task("examples.catch:Catch-v0"), 0)
    tap(game, pygame.K_LEFT)
    paddles = [game.advance() and game.live.env.unwrapped.state.paddle for _ in range(3)]
    assert paddles == [3, 3, 3]
