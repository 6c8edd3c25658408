import numpy as np
import pytest

from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame


@pytest.mark.parametrize("size", [17, 19, 22])
def test_text_keeps_the_proportions_that_the_font_has_when_large(size):
    for word in ("filling", "fruit left", "summer"):
        pygame.font.init()
        true_width = pygame.font.Font(None, 40 * size).size(word * 4)[0] / 40
        written = canvas.write(canvas.blank(600, 40), word * 4, (0, 20), size=size)
        # Set at its own size, each size has one that is 6% to 17% too wide.
        assert written.width == pytest.approx(true_width, rel=0.02)


def test_text_can_be_written_after_someone_has_restarted_pygame():
    canvas.write(canvas.blank(99, 30), "before", (0, 15))
    pygame.quit()
    pygame.font.init()
    picture = canvas.blank(99, 30)
    canvas.write(picture, "after", (0, 15))
    assert np.ptp(canvas.pixels(picture)) > 150


def test_text_shrinks_to_its_room():
    assert canvas.write(canvas.blank(400, 30), "a long name " * 3, (0, 15), room=150).width <= 155


def test_a_long_line_of_text_ends_inside_its_picture():
    last_column = canvas.pixels(canvas.typeset("0" * 25))[:, -1]
    assert (last_column == canvas.BACKGROUND).all()


def test_shapes_of_a_crowd_stay_apart_where_they_overlap():
    picture = canvas.blank(60, 20, canvas.MUTED)
    for place in range(8):
        corners = np.add([(0, 0), (15, 0), (15, 19), (0, 19)], (5 * place, 0))
        canvas.outlined(picture, canvas.colour_for(place), corners.tolist())
    row = canvas.pixels(picture)[10, :40]
    assert (row[::5] == canvas.BACKGROUND).all()
    assert np.diff(row[2::5], axis=0).any(1).all()
