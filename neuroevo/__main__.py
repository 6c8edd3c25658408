"""`neuroevo COMMAND`, which is the same as `python -m neuroevo.COMMAND`."""

import sys
from importlib import import_module

from neuroevo import cli
from neuroevo_envs.errors import suggest

COMMANDS = (
    "train",
    "evaluate",
    "render",
    "play",
    "plot",
    "sweep",
    "export",
    "builder",
    "tournament",
    "check-gpu",
)
"""Each is a module here with a class of the same name: `check-gpu` is `check_gpu.CheckGpu`."""


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        print("usage: neuroevo COMMAND [--help]\n")
        for each in COMMANDS:
            print(f"  {each:<12}{(_command(each).__doc__ or '').splitlines()[0]}")
    elif name in COMMANDS:
        cli.main(_command(name), arguments)
    else:
        print(f"error: unknown command {name!r}. {suggest(name, COMMANDS)}", file=sys.stderr)
        sys.exit(2)


def _command(name: str) -> type[cli.Command]:
    module = import_module(f"neuroevo.{name.replace('-', '_')}")
    command: type[cli.Command] = getattr(module, name.title().replace("-", ""))
    return command


if __name__ == "__main__":
    main()
