"""TensorBoard events.

A generation is one event, written in the calling thread. `SummaryWriter` would make one for each
curve and hand it to a thread that competes with training, and would hide a full disk. TensorBoard's
own writer of records takes a fifth of a second to import, and works out its checksums in Python.
"""

import io
import struct
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from torch import Tensor

from neuroevo.playing.replay import skip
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
        self._file = self._path.open("wb")
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=generation, session_log=SessionLog(status=SessionLog.START)))

    def scalars(self, generation: int, scalars: Mapping[str, float]) -> None:
        event = Event(step=generation)
        add = event.summary.value.add  # in place, since a constructor copies its parts
        for tag, value in scalars.items():
            add(tag=tag, simple_value=value)
        self._write(event)

    def histograms(self, generation: int, histograms: Mapping[str, Tensor]) -> None:
        for tag, values in histograms.items():
            if len(finite := values[values.isfinite()].double().cpu().numpy()):
                self._add(generation, [Summary.Value(tag=tag, histo=_histogram(finite))])

    def config(self, generation: int, toml: str) -> None:
        text = Summary.Value(
            tag="config/text_summary",
            metadata={"plugin_data": {"plugin_name": "text"}},
            tensor={"dtype": "DT_STRING", "string_val": [f"```toml\n{toml}```".encode()]},
        )
        self._add(generation, [text])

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
            self._file.close()

    def _add(self, generation: int, values: Iterable[Any]) -> None:
        self._write(Event(step=generation, summary=Summary(value=values)))

    def _write(self, event: Any) -> None:
        event.wall_time = time.time()
        data = event.SerializeToString()
        with naming(self._path):
            self._file.write(_checked(struct.pack("<Q", len(data))) + _checked(data))
            self._file.flush()


def _checked(data: bytes) -> bytes:
    """`data` and its masked checksum. A TFRecord is a length and then its bytes, each like this."""
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def _histogram(values: NDArray[np.float64]) -> Any:
    """A bucket has only an upper limit, so an empty one comes first."""
    counts, limits = np.histogram(values, _HISTOGRAM_BINS)
    return HistogramProto(
        min=values.min(),
        max=values.max(),
        num=len(values),
        sum=values.sum(),
        sum_squares=np.square(values).sum(),
        bucket_limit=limits.tolist(),
        bucket=[0, *counts.tolist()],
    )


def picture_strip(scene: Scene) -> Image.Image:
    """Moments from a scene side by side, ending with its last."""
    from neuroevo_envs import canvas

    # The scene's length is unknown, so take a picture whenever its age has grown fourfold.
    frames, steps, due = [], 0, 4
    while due <= _MAX_PICTURED_STEPS and (steps := steps + skip(scene, due - steps)) == due:
        frames.append(canvas.pixels(scene.draw()))
        due *= 4
    return Image.fromarray(np.hstack([*frames, canvas.pixels(scene.draw())][-_PICTURES:]))
