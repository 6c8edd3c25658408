"""`python -m neuroevo.check_gpu`"""

import sys
from dataclasses import asdict, dataclass
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import world
from neuroevo_envs.core.errors import InputError

_POPULATIONS = (500, 2000, 10_000, 100_000, 1_000_000)
_PASSED = "The GPU plays the CPU's games."
_FAILED = "The GPU does not play the CPU's games. Use --device cpu, and report this."


@dataclass
class CheckGpu(cli.Overrides, cli.Reporting):
    """Check that the GPU plays the CPU's games, and measure the engines' speed.

    It exits with 1 if the games differ.
    """

    checkpoints: Annotated[tyro.conf.Positional[tuple[str, ...]], shown_as("CHECKPOINT")] = ()
    """The agents whose mutants play. By default, some shipped ones, and then a short trial of
    every game, policy and algorithm."""
    populations: Annotated[tuple[int, ...], shown_as("N")] = _POPULATIONS
    """The sizes to measure. Each genome plays one game."""
    patience: Annotated[float, shown_as("SECONDS")] = 30
    """An engine skips the populations that would take it longer than this."""
    threads: Annotated[int | None, shown_as("N")] = None
    """For the CPU. By default, one for each core."""

    def run(self) -> None:
        if not self.patience >= 0:
            raise InputError(f"--patience should be 0 or more, not {self.patience}")
        from neuroevo.runs.api import load
        from neuroevo.tools import gpu_trials
        from neuroevo.tools.gpu_check import GpuCheck, describe_machine

        checks = []
        for name in self.checkpoints or world.installed().gpu_checks:
            agent = load(
                name, set=self.changes, device="cuda", threads=self.threads, trust=self.trust
            )
            checks.append(GpuCheck(name, agent, self.populations))
        machine, results = describe_machine(self.threads), []
        stream = sys.stderr if self.json else sys.stdout
        for check in checks:
            results.append(check.run(self.patience))
            print(results[-1], end="\n\n", file=stream, flush=True)
        verdicts = []
        for name, table in ({} if self.checkpoints else gpu_trials.all_trials()).items():
            verdicts.append(gpu_trials.hold(name, table))
            print(verdicts[-1], file=stream, flush=True)
        passed = all(each.passed for each in results) and all(each.passed for each in verdicts)
        details = {"agents": [*map(asdict, results)], "trials": [*map(asdict, verdicts)]}
        self.report(
            {"passed": passed, "machine": machine} | details,
            "{gpu}, torch {torch}, CPU threads: {threads}.\n".format(**machine)
            + (_PASSED if passed else _FAILED),
        )
        if not passed:
            sys.exit(1)


if __name__ == "__main__":
    cli.main(CheckGpu)
