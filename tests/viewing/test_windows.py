"""Real key events in real windows, and the same controls without one."""

import json
import signal
from contextlib import suppress
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import neuroevo
from neuroevo.viewing.windows.playback import Playback
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from tests.reference.snake import Snake
from tests.screen import wait_until
from tests.viewing.frames import frames_of

UP, RIGHT, DOWN, LEFT = range(4)
SEED = next(
    seed for seed in range(99_999) if Snake(seed).body == [(5, 5)] and min(Snake(seed).fruit) > 6
)


@pytest.mark.slow
def test_a_person_plays_against_an_agent_with_quick_keys(screen, spawn):
    env = gym.make("neuroevo/Snake-v0", starve_after=50, render_mode="rgb_array")
    env.reset(seed=SEED)
    start = env.render()
    for action in (UP, LEFT, DOWN, LEFT):
        env.step(action)
    process = spawn(
        "-m", "neuroevo.play", "snake", "--against", "snake-classic", "--seed", SEED, env=screen.env
    )
    screen.focus("neuroevo: snake", process)
    wait_until(lambda: screen.shows(start, start))

    screen.keys("space", "Up", "a", "s", "Left", *["period"] * 4)
    wait_until(lambda: screen.shows(env.render(), frames_of("snake-classic", SEED, 4)[-1]))

    while not env.step(LEFT)[2]:
        pass
    screen.keys("plus", "plus", "space")
    wait_until(lambda: screen.shows(env.render()))
    screen.keys("r")
    wait_until(lambda: screen.shows(start, start))
    screen.keys("Escape")
    assert process.wait() == 0


@pytest.mark.slow
def test_a_click_in_a_resized_window_drops_a_disc_and_the_agent_replies(screen, spawn):
    env = gym.make("neuroevo/ConnectFour-v0", render_mode="rgb_array")
    env.reset(seed=0)
    process = spawn("-m", "neuroevo.play", "connect-four", "--seed", 0, env=screen.env)
    screen.focus("neuroevo: connect-four", process)
    wait_until(partial(screen.shows, env.render()))
    height, width, _ = screen.picture().shape
    screen.xdotool("windowsize", "--sync", screen.window, width + 400, height)
    wait_until(lambda: (screen.picture()[:, :199] == canvas.BACKGROUND).all())
    screen.xdotool("mousemove", "--window", screen.window, 200 + 104, 200, "click", 1)
    wait_until(lambda: (screen.picture()[300:] == canvas.RED).all(2).any())
    screen.xdotool("windowsize", "--sync", screen.window, width, height)

    agent = neuroevo.load("connect-four")
    env = gym.make("neuroevo/ConnectFour-v0", render_mode="rgb_array", opponent=agent)
    env.reset(seed=0), env.step(1)
    wait_until(partial(screen.shows, env.render()))
    screen.keys("Escape")
    assert process.wait() == 0


def test_render_pauses_steps_and_moves_to_the_next_game(screen, spawn):
    process = spawn(
        "-m", "neuroevo.render", "snake-classic", "--panel", "--seed", 8, env=screen.env
    )
    screen.focus("neuroevo: snake-classic", process)
    screen.keys("space", "r", "Right", "Right", "Right")
    third, next_start = frames_of("snake-classic", 8, 3)[-1], frames_of("snake-classic", 9, 0)[0]
    wait_until(lambda: screen.shows(third))
    screen.keys("n")
    wait_until(lambda: screen.shows(next_start))
    screen.keys("q")
    assert process.wait() == 0


@pytest.mark.slow
def test_watch_opens_a_window_that_ends_with_the_run(screen, spawn):
    flags = ["--watch", "--generations", 10**6, "--threads", 1, "--set", "algorithm.population=10"]
    process = spawn("-m", "neuroevo.train", "snake-classic", *flags, env=screen.env)
    screen.focus("neuroevo is starting", process)
    screen.focus("neuroevo: .*snake-classic", process)
    assert not screen.windows("neuroevo is starting")
    wait_until(lambda: (screen.picture() == (150, 240, 160)).all(2).any())  # the head's colour
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not screen.windows("neuroevo"))


@pytest.mark.slow
def test_watch_outlasts_a_quick_run_to_show_its_last_generation(screen, spawn):
    flags = ["--watch", "--generations", 2, "--threads", 1, "--no-pictures", "--json"]
    process = spawn("-m", "neuroevo.train", "flappy", *flags, env=screen.env)
    screen.focus("neuroevo: flappy", process)
    wait_until(lambda: (screen.picture()[:, 424:] == canvas.GREEN).all(2).any())  # some are alive
    out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out)["generations"]) == (0, 2)
    assert "Traceback" not in err
    assert not screen.windows("neuroevo")


@pytest.mark.slow
def test_n_moves_the_population_on_to_its_next_generation(screen, spawn, command):
    neuroevo.evolve("flappy", generations=3, out="run", threads=1, progress=False)
    command("render", "run", "--population", "--generations", 1, "--steps", 2, "--out", "one.png")
    process = spawn("-m", "neuroevo.render", "run", "--population", env=screen.env)
    screen.focus("neuroevo: run", process)
    screen.keys("space", "r", "n", "Right", "Right")
    wait_until(lambda: screen.shows(np.asarray(Image.open("one.png"))))
    screen.keys("Escape")
    assert process.wait() == 0


@pytest.mark.slow
def test_a_resized_window_scales_its_picture_and_keeps_its_shape(screen, spawn, command):
    command("render", "flappy", "--network", "--steps", 0, "--out", "start.png")
    process = spawn("-m", "neuroevo.render", "flappy", "--network", env=screen.env)
    screen.focus("neuroevo: flappy", process)
    screen.keys("space", "r")
    wait_until(lambda: screen.shows(np.asarray(Image.open("start.png"))))
    before = Image.fromarray(screen.picture())
    half = np.asarray(before.resize((before.width // 2, before.height // 2), Image.BOX), int)
    screen.xdotool("windowsize", "--sync", screen.window, half.shape[1], half.shape[0] + 100)
    # Two libraries' smoothing differs by a shade or so.
    wait_until(lambda: np.abs(screen.picture()[50:-50] - half).mean() < 2)
    assert (screen.picture()[:49] == canvas.BACKGROUND).all()
    screen.keys("Escape")
    assert process.wait() == 0


@pytest.mark.slow
def test_space_flaps_and_the_bird_falls_without_it(screen, spawn):
    env = gym.make("neuroevo/Flappy-v0", render_mode="rgb_array")
    env.reset(seed=3)
    for action in (1, 1, 0, 0):
        env.step(action)
    process = spawn("-m", "neuroevo.play", "flappy", "--seed", 3, env=screen.env)
    screen.focus("neuroevo: flappy", process)
    screen.keys("p", "space", "Up", *["period"] * 4)
    wait_until(lambda: screen.shows(env.render()))
    screen.keys("Escape")
    assert process.wait() == 0


@pytest.mark.parametrize("shutdown", ["quit()", "display.quit(); pygame.quit(); pygame.init()"])
@pytest.mark.slow
def test_a_window_outlives_an_env_that_shuts_pygame_down(screen, spawn, shutdown):
    script = f"""if True:
        import gymnasium as gym
        from neuroevo.viewing.windows.playback import Playback
        from neuroevo_envs import canvas
        from neuroevo_envs.canvas import pygame

        class Rude(gym.Env):
            def close(self):
                pygame.{shutdown}

        class Scene:
            frames_per_second = 10
            def __init__(self, turn):
                Rude().close()
                self.turn = turn
            def advance(self):
                return False
            def draw(self):
                picture = canvas.blank(400, 100, (self.turn, 9, 9))
                canvas.write(picture, f"turn {{self.turn}}", (50, 50))
                return picture

        Playback("neuroevo: rude", Scene).run()
    """
    process = spawn("-c", script, env=screen.env)

    def is_at(turn):
        screen.focus("neuroevo: rude", process)
        with suppress(KeyError):  # that window has just gone
            return screen.shows(np.full((9, 9, 3), (turn, 9, 9)))

    for turn, key in enumerate(("n", "n", "Escape")):
        wait_until(partial(is_at, turn))
        screen.keys(key)
    assert process.wait() == 0


@pytest.mark.slow
def test_the_curves_open_in_a_window(screen, spawn, evolve):
    process = spawn("-m", "neuroevo.plot", evolve().path, env=screen.env)
    screen.focus("neuroevo: curves", process)
    wait_until(lambda: 0.5 < (screen.picture() == 255).all(2).mean() < 1)
    screen.keys("Escape")
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("keys", "steps"),
    [([], 20), ([pygame.K_PLUS] * 2, 40), ([pygame.K_MINUS] * 2, 10), ([pygame.K_SPACE], 0)],
)
def test_a_second_plays_as_many_steps_as_the_speed_says(keys, steps):
    playback = Playback("", neuroevo.load("snake-classic").replay)
    for key in keys:
        playback.press(key)
    for _ in range(101):
        playback.elapse(0.01)
    assert playback.scene.steps == steps
