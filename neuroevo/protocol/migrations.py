"""What an earlier release stored, turned into today's form. No other module knows of formats.

A step gives the settings that a format lacked, with the values that its runs had, and drops those
that no longer exist. So a stored agent acts as it did, whatever today's defaults are.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from neuroevo.protocol import tables
from neuroevo_envs.core.errors import InputError, shown

FORMAT = 3

Table = Mapping[str, Any]

_IN_EVERY_RUNS_CONFIG = {"description", "evolution", "log_every", "champion_every", "stages"}
_TEXT_FOR_NO = re.compile(r"': ' *(false|no?|off) *'", re.IGNORECASE)
_DROPPED = {"conventions"}


def _lacking_in_1(config: Table) -> Table:
    if config.get("evolution", "ask_tell") not in ("ask_tell", "entity"):
        return {"milestones": False}
    is_module = tables.flattened(config).get("policy.kind") == "module"
    of_modules = {"policy.evolve_frozen": True, "policy.own_start": False} if is_module else {}
    return {"milestones": False, "action_masks": False, "twin": False} | of_modules


def _lacking_in_2(config: Table) -> Table:
    is_module = tables.flattened(config).get("policy.kind") == "module"
    of_envs = {"strict_env": False} if config.get("evolution", "ask_tell") == "ask_tell" else {}
    if _TEXT_FOR_NO.search(repr(config.get("env"))):
        of_envs["env.keep_text"] = True
    return of_envs | ({"policy.outputs": "scores"} if is_module else {})


_LACKING: dict[int, Callable[[Table], Table]] = {1: _lacking_in_1, 2: _lacking_in_2}
"""For each earlier format, the settings that the next one added, by dotted key."""


def upgraded(format: int, config: Table) -> dict[str, Any]:
    """A run's settings, as that format stored them, in today's format."""
    for each in range(format, FORMAT):
        present = tables.flattened(config)
        lacking = {k: v for k, v in _LACKING[each](config).items() if k not in present}
        config = tables.merged(config, lacking)
    return {k: v for k, v in config.items() if format == FORMAT or k.lower() not in _DROPPED}


def upgraded_contents(format: int, contents: Table) -> dict[str, Any]:
    """A checkpoint's agent and state, by their full names, in today's format."""
    contents = dict(contents)
    if format <= 2 and "state.algorithm.generation" in contents:  # it was the run's clock too
        contents["state.generation"] = contents["state.algorithm.generation"]
        contents = {
            "state.measure": "",
            "state.games": None,
            "state.validated": 0,
            "state.engines": {},
        } | contents
    return contents


def upgraded_file(table: Table) -> dict[str, Any]:
    """The same for a TOML file. One that a person wrote, with no format, takes today's defaults."""
    config = {key: value for key, value in table.items() if key.lower() != "format"}
    if (format := tables.get(table, "format")) is None:
        if not config.keys() >= _IN_EVERY_RUNS_CONFIG:
            return {key: value for key, value in config.items() if key.lower() not in _DROPPED}
        is_second = config.keys() & {"milestones", "conventions"}
        format = 2 if is_second else 1  # these two wrote no format
    if type(format) is not int or not 1 <= format <= FORMAT:
        raise InputError(
            f"format should be from 1 to {FORMAT}, not {shown(format)}. If the file is from a "
            "newer neuroevo, upgrade to open it"
        )
    return upgraded(format, config)


def filled_in(config: Table) -> set[str]:
    """The dotted keys of an upgraded config whose values came from here, and not from its user."""
    present = tables.flattened(config).items()
    steps = (lacking(config) for lacking in _LACKING.values())
    return {key for step in steps if all(item in present for item in step.items()) for key in step}
