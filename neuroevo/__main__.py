"""`neuroevo COMMAND`, which is the same as `python -m neuroevo.COMMAND`."""

import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from neuroevo import cli
from neuroevo.protocol import world
from neuroevo_envs.core.errors import suggest

COMMANDS = {
    "train": "neuroevo.train:Train",
    "evaluate": "neuroevo.evaluate:Evaluate",
    "render": "neuroevo.render:Render",
    "play": "neuroevo.play:Play",
    "plot": "neuroevo.plot:Plot",
    "sweep": "neuroevo.sweep:Sweep",
    "compare": "neuroevo.compare:Compare",
    "tournament": "neuroevo.round_robin:Tournament",
    "members": "neuroevo.members:Members",
    "export": "neuroevo.export:Export",
    "check-game": "neuroevo.check_game:CheckGame",
    "check-gpu": "neuroevo.check_gpu:CheckGpu",
    **world.installed().commands,
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name not in ("-h", "--help"):
        run(name, arguments)
        return
    print("usage: neuroevo COMMAND [--help]\n")
    for each, command in COMMANDS.items():
        print(f"  {each:<12}{resolve_name(command).__doc__.splitlines()[0]}")


def run(name: str, arguments: Sequence[str]) -> None:
    if name not in COMMANDS:
        print(f"error: unknown command {name!r}. {suggest(name, COMMANDS)}", file=sys.stderr)
        sys.exit(2)
    cli.main(resolve_name(COMMANDS[name]), arguments)


if __name__ == "__main__":
    main()
