"""Checkpoints: safetensors with one JSON header. docs/reference/files.md has the format."""

from __future__ import annotations

import hashlib
import io
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import safetensors.torch
import torch
from pydantic import Field
from safetensors import SafetensorError
from torch import Tensor

from neuroevo.protocol import tables
from neuroevo.protocol.evolution import Evolution
from neuroevo.protocol.experiment import Experiment
from neuroevo.protocol.files import once_free, replacing
from neuroevo.protocol.migrations import FORMAT, upgraded, upgraded_contents
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo.usercode.importing import Trust, trusting
from neuroevo.usercode.names import Given, local_among
from neuroevo_envs.core.errors import InputError, describe, shown
from neuroevo_envs.core.settings import Settings
from neuroevo_envs.processes.memory import ALWAYS_FREE, free_bytes

MAX_BYTES = 2**39
_HEADER_KEY = "neuroevo"
_RESUMES_WITH = "earlier_best"
_LENGTH_BYTES, _MAX_HEADER_BYTES = 8, 10**8
"""A safetensors file starts with the length of its JSON, which that format limits."""


class _Header(Settings):
    format: int = Field(ge=1)
    config: dict[str, Any]
    generation: int = Field(ge=0, le=10**12)
    seconds: float = Field(ge=0)
    values: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint(Saved[Experiment]):
    experiment: Experiment

    def concluded(self, best: Snapshot) -> Checkpoint:
        """With a best that only the run's stopping brought. The one before stays in the state."""
        state = (self.state or {}) | prefixed(_RESUMES_WITH, self.agent or {})
        return replace(self, agent=best, state=state)

    def unconcluded(self) -> Checkpoint:
        """The reverse, so that a resumed run is the same as one that never stopped."""
        if not (self.state and (best := under(_RESUMES_WITH, self.state))):
            return self
        state = {k: v for k, v in self.state.items() if not k.startswith(f"{_RESUMES_WITH}.")}
        return replace(self, agent=best, state=state)

    def is_complete(self, env_steps: int) -> bool:
        """Whether its run has reached its generations, its steps or its target."""
        if self.agent is None:
            return False
        limits = self.experiment
        return (
            self.generation >= limits.generations
            or env_steps >= (limits.step_limit or math.inf)
            or limits.is_on_target(self.agent)
        )

    def members(self) -> list[Snapshot]:
        """The agents of its archive or front, each with the `figures` that tell it apart."""
        members = self.experiment.members(self.state) if self.state else []
        if not members:
            raise InputError(
                f"{self.path} holds one agent, and no members. Those are in the last checkpoint of "
                "a run that keeps an archive or a front"
            )
        return members

    def member(self, index: int) -> Snapshot:
        if index not in range(len(members := self.members())):
            raise InputError(f"{self.path} has the members 0 to {len(members) - 1}, not {index!r}")
        return members[int(index)]

    @contextmanager
    def taken_apart(self) -> Iterator[None]:
        """While its contents are used. The checksum cannot show that they suit the config."""
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{self.path} does not hold what its config calls for ({describe(error):.200})"
            ) from error

    def restore(self, evolution: Evolution) -> None:
        """Give its state to an evolution that has just begun."""
        if self.state is None:
            raise InputError(f"{self.path} holds only an agent. Start from it with --from")
        usual = prefixed("state", evolution.state()) | {"agent.generation": 0, "agent.score": 0.0}
        stored = prefixed("state", self.state) | prefixed("agent", self.agent or {})
        with self.taken_apart():
            for name in stored.keys() & usual.keys():
                if not _is_like(stored[name], usual[name]):
                    raise TypeError(f"{name} is {shown(stored[name])}")
            if self.agent and not self.agent.keys() >= {"generation", "score"}:
                raise LookupError("its agent has no generation or no score")
            evolution.restore(self.state)
            if evolution.generation != self.generation:
                raise ValueError(f"its state is that of generation {evolution.generation}")

    def save(self, path: Path, *, synced: bool = True) -> None:
        with replacing(path, synced=synced) as partial, partial.open("wb") as file:
            file.writelines(self._pieces())

    def to_bytes(self) -> bytes:
        return b"".join(self._pieces())

    def _pieces(self) -> Iterator[bytes | memoryview]:
        """safetensors' own writers hold two more copies, or make a file that others cannot read."""
        contents = prefixed("agent", self.agent or {}) | prefixed("state", self.state or {})
        tensors = {name: value for name, value in contents.items() if isinstance(value, Tensor)}
        header = {
            "format": FORMAT,
            "config": self.experiment.table(),
            "generation": self.generation,
            "seconds": self.seconds,
            "values": {name: value for name, value in contents.items() if name not in tensors},
        }
        header["sha256"] = _checksum(header, tensors)
        index: dict[str, Any] = {"__metadata__": {_HEADER_KEY: json.dumps(header, sort_keys=True)}}
        names, end = sorted(tensors, key=lambda name: (-tensors[name].itemsize, name)), 0
        for name in names:  # the widest type comes first, which keeps each aligned
            each = tensors[name]
            place = [end, end := end + each.nbytes]
            index[name] = {
                "dtype": _code_of(each.dtype),
                "shape": each.shape,
                "data_offsets": place,
            }
        text = json.dumps(index, separators=(",", ":")).encode()
        text += b" " * (-len(text) % _LENGTH_BYTES)
        yield len(text).to_bytes(_LENGTH_BYTES, "little") + text
        yield from (_bytes_of(tensors[name]) for name in names)

    @classmethod
    def read(cls, path: Path, trust: Trust = False, given: Given | None = None) -> Checkpoint:
        """The path is opened once, since a run may put another file there at any moment."""
        with once_free(path, lambda: path.open("rb")) as file:
            data = _read_whole(path, file)
        return cls.from_bytes(data, path, trust, given)

    @classmethod
    def from_bytes(
        cls, data: bytes, path: Path, trust: Trust = False, given: Given | None = None
    ) -> Checkpoint:
        header, tensors = verified(path, data)
        config = upgraded(header.format, header.config)
        contents = upgraded_contents(header.format, header.values | tensors)
        experiment = stored_experiment(config, path, trust, given)
        agent, state = under("agent", contents) or None, under("state", contents) or None
        return cls(experiment, header.generation, agent, state, header.seconds, path)


def stored_experiment(
    config: Mapping[str, Any], path: Path, trust: Trust, given: Given | None
) -> Experiment:
    """The settings in a run's file, with the code that is `given` again in place of its names."""
    local = local_among(tables.flattened(config))
    again = {key: value for key, value in (given or {}).items() if key in local}
    with trusting(path, trust, given or {}):
        try:
            return Experiment.from_table(tables.merged(config, again))
        except InputError as error:
            raise InputError(f"{path} cannot be used here: {error}") from None


def _is_like(value: Any, usual: Any) -> bool:
    """None stands for a figure that is not known yet, and a whole number is a count."""
    match usual:
        case None:
            return value is None or (isinstance(value, int | float) and not math.isnan(value))
        case bool() | str() | dict() | Tensor():
            return isinstance(value, type(usual))
        case int():
            return isinstance(value, int) and 0 <= value < 2**63
        case float():
            return isinstance(value, int | float)
        case list():
            alike = isinstance(value, list) and len(value) == len(usual)
            return alike and all(map(_is_like, value, usual))
    return True


def _read_whole(path: Path, file: IO[bytes]) -> bytes:
    if (size := file.seek(0, io.SEEK_END)) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes, past the limit of {MAX_BYTES:,}")
    _read_header(path, file)  # another program's file is refused before its gigabytes are read
    if size > ALWAYS_FREE and 2 * size > (free := free_bytes()):
        raise InputError(
            f"opening {path} takes {2 * size:,} bytes of memory, and only {free:,} are free"
        )
    file.seek(0)
    return file.read()


def verified(path: Path, data: bytes) -> tuple[_Header, dict[str, Tensor]]:
    header = _read_header(path, io.BytesIO(data))
    try:
        tensors = safetensors.torch.load(data)
    except (SafetensorError, KeyError) as error:  # the latter for a dtype that torch lacks
        raise InputError(f"{path} is damaged, or is not a checkpoint ({error})") from None
    if header.pop("sha256", None) != _checksum(header, tensors):
        raise InputError(
            f"{path} is damaged: its contents do not match its checksum. Use another copy, or one "
            "of the run's other checkpoints"
        )
    try:
        return _Header.parse(header), {name: tensors.pop(name).clone() for name in list(tensors)}
    except InputError as error:
        raise InputError(f"{path} has a faulty header: {error}") from None


def _read_header(path: Path, file: IO[bytes]) -> dict[str, Any]:
    """safetensors itself gives metadata only for a path, which it would open again."""
    file.seek(0)
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    try:
        text = file.read(length if length <= _MAX_HEADER_BYTES else 0)
        ours = json.loads(text).get("__metadata__", {}).get(_HEADER_KEY)
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a checkpoint") from None
    if ours is None:
        raise InputError(f"{path} is a safetensors file, but not a neuroevo checkpoint")
    try:
        header: dict[str, Any] = json.loads(ours)
        is_newer = header["format"] > FORMAT
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(f"{path} is damaged: its header cannot be read") from None
    if is_newer:
        raise InputError(
            f"{path} is from a newer neuroevo: it has format {header['format']}, and this version "
            f"reads up to {FORMAT}. Upgrade to open it"
        )
    return header


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(_bytes_of(tensor))
    return digest.hexdigest()


def _bytes_of(tensor: Tensor) -> memoryview:
    """With no copy, if it is contiguous and on the CPU."""
    flat = tensor.detach().cpu().contiguous()
    return flat.as_strided([flat.numel()], [1]).view(torch.uint8).numpy().data


@cache
def _code_of(dtype: torch.dtype) -> str:
    """Its name in a safetensors file."""
    sample = safetensors.torch.save({"": torch.zeros(0, dtype=dtype)})
    return str(json.loads(sample[_LENGTH_BYTES:])[""]["dtype"])
