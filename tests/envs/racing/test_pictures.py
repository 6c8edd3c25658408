import re

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

from neuroevo_envs import make_game
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.racing import picture
from tests.envs.racing.drawings import BOOT, SIZE, drawn, make, race


def read(path):
    return make_game("neuroevo/Racing-v0", track=path).track


def saved(image, folder, name="track.png", **options):
    image.save(folder / name, **options)
    return folder / name


def outline_of(track):
    """The road, cropped and shrunk, so that pictures of any size compare."""
    road = Image.fromarray(track.circuit.road).convert("L")
    return np.asarray(road.crop(road.getbbox()).resize((60, 48), Image.BOX)) > 127


def with_shape(image, shape, *arguments, **options):
    getattr(ImageDraw.Draw(image), shape)(*arguments, **options)
    return image


def changed(image, change):
    return Image.fromarray(change(np.asarray(image.convert("L"))))


def turned_by_its_exif():
    image = drawn().rotate(90, expand=True)
    (exif := image.getexif())[0x0112] = 6
    image.info["exif"] = exif.tobytes()
    return image


def in_axes():
    image = ImageOps.expand(ImageOps.expand(drawn(), 1, "black"), 30, "white")
    return with_shape(image, "line", (24, 80, 30, 80), "black")


NOISE = np.random.default_rng(0).random(SIZE[::-1])
CLEAR, BLACK = (0, 0, 0, 0), (0, 0, 0, 255)
ALIKE = {
    "white on black.png": lambda: drawn(road="white", paper="black"),
    "red on as bright a green.jpg": lambda: drawn(road=(255, 0, 0), paper=(0, 130, 0)),
    "faint.png": lambda: drawn(road=(252, 252, 252)),
    "black on clear black.png": lambda: drawn(road=BLACK, paper=CLEAR, mode="RGBA"),
    "clear on black.png": lambda: drawn(road=CLEAR, paper=BLACK, mode="RGBA"),
    "sixteen bits.png": lambda: changed(drawn(), lambda greys: greys * np.uint16(200) + 999),
    "palette.gif": drawn,
    "cmyk.jpg": lambda: drawn().convert("CMYK"),
    "exif.jpg": turned_by_its_exif,
    "tiny.png": lambda: drawn().resize((40, 30), Image.BOX),
    "cropped.png": lambda: drawn().crop(ImageOps.invert(drawn()).getbbox()),
    "framed.png": lambda: ImageOps.expand(drawn(), 2, "black"),
    "chart.png": in_axes,
    "specks.png": lambda: changed(drawn(), lambda greys: np.where(NOISE < 0.03, ~greys, greys)),
    "in a shadow.jpg": lambda: changed(
        drawn(), lambda greys: (greys * np.linspace(0.35, 1, SIZE[0])).astype(np.uint8)
    ),
    "title.png": lambda: with_shape(drawn(), "text", (95, 10), "OO 80", "black"),
    "overshoot.png": lambda: with_shape(drawn(), "line", (72, 18, 130, 18), "black", 5),
    "start line.png": lambda: with_shape(
        drawn(road="grey", paper="green"), "line", (70, 96, 70, 108), "white", 3
    ),
    "centre line.png": lambda: ImageChops.difference(drawn(), drawn(width=2)),
    "a line for each edge.png": lambda: ImageChops.difference(drawn(width=16), drawn()),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read(saved(drawn(), tmp_path_factory.mktemp("clean")))


@pytest.mark.slow
@pytest.mark.parametrize("name", ALIKE)
def test_a_picture_as_people_save_it_gives_the_road_of_a_clean_one(name, clean, tmp_path):
    image = ALIKE[name]()
    track = read(saved(image, tmp_path, name, exif=image.info.get("exif", b"")))
    assert (outline_of(track) == outline_of(clean)).mean() > 0.9  # mirrored, 0.7


def test_the_road_is_12_metres_wide_and_driven_clockwise_from_a_straight(clean):
    """The boot's middle is 392 pixels round, less a little for each corner. Its width is 12."""
    circuit = clean.circuit
    assert circuit.length == pytest.approx(380, rel=0.05)
    assert np.sin(2 * circuit.heading) == pytest.approx(0, abs=0.1)
    centre = np.concatenate(circuit.edges).mean()
    assert ((centre - circuit.start) * np.exp(-1j * circuit.heading)).imag > 20


@pytest.mark.slow
@pytest.mark.parametrize(("size", "width"), [((3000, 1000), 1), (SIZE, 26)])
def test_a_line_of_any_width_can_be_driven(size, width, tmp_path):
    info, _ = race(make(track=saved(drawn(size=size, width=width, mode="1"), tmp_path)), 0)
    assert info["won"]


def blank():
    return Image.new("RGB", SIZE, "white")


def two_loops():
    return ImageChops.darker(
        *(drawn(np.add(BOOT, (left, 0)) / np.r_[2, 1], width=6) for left in (0, 1))
    )


@pytest.mark.parametrize(
    ("image", "phrase"),
    [
        (blank(), "all one colour"),
        (Image.new("RGBA", (1, 1)), "all one colour"),
        (drawn(BOOT[:3], closed=False), "only a line or a filled shape"),
        (with_shape(blank(), "ellipse", (9, 9, 150, 110), "black"), "a filled shape"),
        (with_shape(blank(), "rectangle", (15, 15, 145, 105), "black"), "a filled shape"),
        (drawn(np.add(BOOT, (0.25, 0))), "runs off the edge"),
        (two_loops(), "a second closed road"),
        (Image.fromarray(np.uint8(255 * np.dstack([NOISE, NOISE[::-1], NOISE[:, ::-1]]))), "many"),
    ],
)
def test_a_picture_with_no_closed_road_says_why(image, phrase, tmp_path):
    with pytest.raises(InputError, match=f"track.png: .*{phrase}"):
        read(saved(image, tmp_path))


@pytest.mark.parametrize(
    ("image", "phrase", "place"),
    [
        (with_shape(drawn(), "line", (100, 90, 100, 115), "white", 8), "a gap", (100, 102)),
        (drawn([(0.1, 0.1), (0.9, 0.9), (0.9, 0.1), (0.1, 0.9)]), "crosses", (80, 60)),
    ],
)
def test_a_gap_or_a_crossing_is_pointed_out(image, phrase, place, tmp_path):
    with pytest.raises(InputError, match=phrase) as error:
        read(saved(image, tmp_path))
    named = re.search(r"(\d+) across and (\d+) down", str(error.value)).groups()
    assert tuple(map(int, named)) == pytest.approx(place, abs=12)


def test_a_file_that_is_no_picture_says_why(tmp_path, monkeypatch):
    whole = saved(drawn(), tmp_path)
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:200])
    (tmp_path / "track.svg").write_text("<svg/>")
    for given, phrase in (
        (tmp_path / "cut.png", "cannot be read"),
        (tmp_path / "track.svg", "Save it as PNG or JPEG"),
        (tmp_path / "{missing}.png", "no such file"),
        (tmp_path, "cannot be read"),
        (3, "the path of a picture"),
        ("", "the path of a picture"),
        ({"copied_from": "a.png", "road": "AAAA"}, "damaged"),
    ):
        with pytest.raises(InputError, match=phrase):
            read(given)
    monkeypatch.setattr(picture, "MAX_PIXELS", 10_000)
    with pytest.raises(InputError, match="limit of 10,000"):
        read(whole)
