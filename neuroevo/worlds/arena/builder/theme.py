"""The widgets' look, in the colours of the games' pictures."""

from typing import Any

from neuroevo_envs import canvas
from neuroevo_envs.canvas import Colour


def _colours(**colours: Colour) -> dict[str, Any]:
    return {"colours": {name: f"#{bytes(colour).hex()}" for name, colour in colours.items()}}


def _raised(share: float) -> Colour:
    return canvas.blend(canvas.TILES[1], canvas.MUTED, share)


_CHOSEN = canvas.blend(canvas.TILES[1], canvas.BLUE, 0.55)
_FLAT = {"shadow_width": "0", "border_width": "0"}
_LEFT = {"text_horiz_alignment": "left", "text_horiz_alignment_padding": "0"}
_PADDED = {"misc": {"text_horiz_alignment_padding": "14"}}
_ROW = {
    "font": {
        "name": "fira_code",
        "size": "12",
        "regular_resource": {"package": "pygame_gui.data", "resource": "FiraCode-Regular.ttf"},
    },
    "misc": _FLAT | _LEFT | {"text_horiz_alignment_padding": "6", "shape": "rectangle"},
}

THEME = {
    "defaults": _colours(
        normal_bg=_raised(0.15),
        hovered_bg=_raised(0.35),
        selected_bg=_CHOSEN,
        active_bg=_CHOSEN,
        disabled_bg=canvas.TILES[0],
        dark_bg=canvas.TILES[0],
        disabled_dark_bg=canvas.TILES[0],
        normal_border=_raised(0.3),
        **{f"{state}_text": canvas.TEXT for state in ("normal", "hovered", "selected", "active")},
    ),
    "button": {"misc": _FLAT | {"shape": "rounded_rectangle", "shape_corner_radius": "4"}},
    **{f"#{name}_button": _PADDED for name in ("ok", "confirm", "cancel")},
    "label": {"misc": _LEFT},
    "horizontal_slider": {"misc": _FLAT | {"sliding_button_width": "14"}},
    "horizontal_slider.#sliding_button": _colours(normal_bg=canvas.BLUE, hovered_bg=canvas.TEXT)
    | {"misc": _FLAT},
    "text_entry_line": {"misc": {"shadow_width": "0"}},
    "@heading": _colours(normal_text=canvas.GOLD),
    "@note": _colours(normal_text=canvas.MUTED),
    "@effect": _colours(normal_text=canvas.MUTED) | {"misc": {"text_horiz_alignment": "right"}},
    "@primary": _colours(normal_bg=canvas.blend(canvas.TILES[1], canvas.GREEN, 0.5)),
    "@rule": _ROW | _colours(normal_bg=_raised(0.1)),
    "@left_out": _ROW | _colours(normal_bg=canvas.TILES[0], normal_text=canvas.MUTED),
    "@status": _colours(dark_bg=canvas.BACKGROUND) | {"misc": _FLAT | {"padding": "0,0"}},
}
