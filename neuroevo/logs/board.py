"""TensorBoard events.

A generation is one event, written in the calling thread. `SummaryWriter` would make one for each
curve and hand it to a thread that competes with training, and would hide a full disk.
"""

import io
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary

from neuroevo.protocol.evolution import Scene
from neuroevo.protocol.files import naming

_HISTOGRAM_BINS = 40
_PICTURES = 4
_MAX_PICTURED_STEPS = 4096


class Board:
    """Writes from `generation` on, and hides what an earlier process wrote from there."""

    def __init__(self, run: Path, generation: int) -> None:
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # TensorBoard reads in order of name
        self._path = run / f"events.out.tfevents.{seconds}.{nanoseconds:09d}"
        self._records = RecordWriter(self._path.open("wb"))
        self._write(file_version="brain.Event:2")
        self._write(step=generation, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, generation: int, scalars: Mapping[str, float]) -> None:
        self._add(
            generation, [Summary.Value(tag=tag, simple_value=v) for tag, v in scalars.items()]
        )

    def histograms(self, generation: int, histograms: Mapping[str, Tensor]) -> None:
        for tag, values in histograms.items():
            if len(finite := values[values.isfinite()].double().cpu().numpy()):
                self._add(generation, summary.histogram(tag, finite, _HISTOGRAM_BINS).value)

    def config(self, generation: int, toml: str) -> None:
        self._add(generation, summary.text("config", f"```toml\n{toml}```").value)

    def picture(self, generation: int, tag: str, strip: Image.Image) -> None:
        png = io.BytesIO()
        strip.convert("P", palette=Image.Palette.ADAPTIVE).save(png, "PNG")
        image = Summary.Image(
            height=strip.height,
            width=strip.width,
            colorspace=3,
            encoded_image_string=png.getvalue(),
        )
        self._add(generation, [Summary.Value(tag=tag, image=image)])

    def close(self) -> None:
        with naming(self._path):
            self._records.close()

    def _add(self, generation: int, values: Iterable[Any]) -> None:
        self._write(step=generation, summary=Summary(value=values))

    def _write(self, **fields: Any) -> None:
        event = Event(wall_time=time.time(), **fields).SerializeToString()
        with naming(self._path):
            self._records.write(event)
            self._records.flush()


def picture_strip(scene: Scene) -> Image.Image:
    """Moments from a scene side by side, ending with its last."""
    from neuroevo_envs import canvas

    # The scene's length is unknown, so take a picture whenever its age has grown fourfold.
    frames, steps, due = [], 0, 4
    while steps < _MAX_PICTURED_STEPS and scene.advance():
        steps += 1
        if steps == due:
            frames.append(canvas.pixels(scene.draw()))
            due *= 4
    return Image.fromarray(np.hstack([*frames, canvas.pixels(scene.draw())][-_PICTURES:]))
