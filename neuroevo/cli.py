"""What the commands share: parsing, and turning a user's mistake into one message."""

import io
import json
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

import tyro

from neuroevo.protocol import tables
from neuroevo.text import shell
from neuroevo_envs.core.errors import InputError, blame, users_frames
from neuroevo_envs.core.garbage import import_for_good
from neuroevo_envs.processes.watchdog import watched

if TYPE_CHECKING:
    from neuroevo.engines import Compute

CheckpointName = Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="CHECKPOINT")]


def shown_as(metavar: str) -> Any:
    return tyro.conf.arg(metavar=metavar)


class Command(Protocol):
    """A dataclass, whose fields are the flags. It imports torch only once it runs."""

    def run(self) -> None: ...


@dataclass(kw_only=True)
class Overrides:
    set: Annotated[tyro.conf.UseAppendAction[list[str]], shown_as("KEY=VALUE")] = field(
        default_factory=list
    )
    """Change a setting, as in --set env.rows=12."""
    trust: bool = False
    """Let a checkpoint or a run folder import the code that it names."""

    @property
    def changes(self) -> dict[str, Any]:
        return tables.parse_assignments(self.set)


@dataclass(kw_only=True)
class Playing(Overrides):
    """The flags of any command in which an agent plays."""

    device: Annotated[str, shown_as("cpu|cuda")] = "cpu"
    """Where the policies run."""
    engine: Annotated[str | None, shown_as("auto|fused|torch")] = None
    """By default auto, which takes the fused engine wherever it can."""
    threads: Annotated[int | None, shown_as("N")] = None
    """By default, one for each core."""

    @property
    def compute(self) -> "Compute":
        import_library()
        from neuroevo.engines import Compute

        where = {"device": self.device, "threads": self.threads}
        return Compute.parse({"engine": self.engine or "auto"} | where)

    def load(self, checkpoint: str | Path, member: int | None = None) -> Any:
        import_library()
        from neuroevo.runs.api import load

        return load(
            checkpoint,
            set=self.changes,
            member=member,
            engine=self.engine or "auto",
            device=self.device,
            threads=self.threads,
            trust=self.trust,
        )

    def rival(self, name: str) -> Any:
        """`random`, a MODULE:FUNCTION or a checkpoint, as `SeatedAgent.evaluate` takes it."""
        from neuroevo.playing.seated.agent import SeatedAgent

        is_code = re.fullmatch(r"[\w.]+:[\w.]+", name) and not Path(name).exists()
        if is_code or name.lower() == "random":
            return name
        if not isinstance(agent := replace(self, set=[]).load(name), SeatedAgent):
            raise InputError(
                f"{name} is not from self-play, so it cannot meet another agent. Name a run of a "
                "game for several players, or random"
            )
        return agent

    def opposed(self, agent: Any, rival: str | None) -> dict[str, Any]:
        """The keywords that give `agent` this rival."""
        if rival is not None and not hasattr(agent, "sides"):
            raise InputError(
                "--against needs an agent from self-play, and this one plays alone. Leave "
                "--against out"
            )
        return {} if rival is None else {"against": self.rival(rival)}


@dataclass(kw_only=True)
class Opposing:
    against: Annotated[str | None, shown_as("RIVAL")] = None
    """For an agent from self-play: a checkpoint, MODULE:FUNCTION or, by default, random."""


@dataclass(kw_only=True)
class Picking:
    member: Annotated[int | None, shown_as("N")] = None
    """Take this agent of a run's archive or front, in place of its best. `members` lists them."""


@dataclass(kw_only=True)
class Reporting:
    json: bool = False
    """Print one JSON object on stdout."""

    def report(self, figures: dict[str, Any], text: str) -> None:
        print(text, file=sys.stderr if self.json else sys.stdout)
        if self.json:
            print(json.dumps(figures))


def main(command: type[Command], arguments: Sequence[str] | None = None) -> None:
    """Run a command. A mistake exits with 2, and Ctrl-C or SIGTERM with 128 plus the signal."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe lacks most of Unicode
        sys.stdout.reconfigure(errors="backslashreplace")
    config = (tyro.conf.FlagCreatePairsOff,)
    name = re.sub(r"\B(?=[A-Z])", "-", command.__name__).lower()
    parsed = tyro.cli(command, args=arguments, prog=f"neuroevo {name}", config=config)
    previous = signal.signal(signal.SIGTERM, _interrupt)
    try:
        with watched(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            parsed.run()
    except KeyboardInterrupt as interrupt:
        for at in users_frames(interrupt)[-1:]:  # which is where an env hangs, if it does
            print(f"It was in {at.name} ({at.filename}, line {at.lineno}).", file=sys.stderr)
        sys.exit(128 + (interrupt.args[0] if interrupt.args else signal.SIGINT))
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        place = f"{error.filename}: " if getattr(error, "filename", None) else ""  # type: ignore[union-attr]
        print(f"error: {place}{cause}", file=sys.stderr)
        sys.exit(2)
    except (Exception, SystemExit) as error:
        if not users_frames(error):
            raise
        print(f"error: {blame('your code', error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, previous)


def import_library() -> None:
    """Load torch and all else that training or playing needs, as quickly as can be."""
    import_for_good("neuroevo.runs.api")


def command_line(*words: object) -> str:
    """One of our commands, ready to paste."""
    name, *arguments = words
    return shell.join(shell.python(), "-m", f"neuroevo.{name}", *arguments)


def check_speed(speed: float) -> None:
    if not 0.01 <= speed <= 1000:
        raise InputError(f"--speed should be from 0.01 to 1000, not {speed}")


def _interrupt(number: int, _: object) -> None:
    raise KeyboardInterrupt(number)
