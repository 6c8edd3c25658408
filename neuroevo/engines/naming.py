"""From what a user writes for an env or a wrapper to the name that a run stores."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, parse_env_id

from neuroevo.engines.keywords import with_switches
from neuroevo.usercode.importing import import_named, shadowing
from neuroevo.usercode.names import name_for
from neuroevo_envs.core.errors import InputError, blaming, choose
from neuroevo_envs.foreign.recipe import Wrapping

_REGISTERED_BY = {
    "ALE/": "ale_py",
    "MinAtar/": "minatar.gym",
    "MiniGrid-": "minigrid",
    "BabyAI-": "minigrid",
    "highway-": "highway_env",
    "FlappyBird-": "flappy_bird_gymnasium",
}
"""The modules behind well-known ids. No file chooses them, so importing one needs no trust."""


def resolved(given: Any, entry_point: Any) -> tuple[Literal["id", "entry_point"], str]:
    """The key and the value that name the env: a registered id, or a callable."""
    if given is not None and entry_point is not None:
        raise InputError("takes an id or an entry_point, and not both")
    if isinstance(given, gym.Env):
        raise InputError("should be a function that makes the env, since many are played at once")
    if entry_point is not None or callable(given):
        name = name_for(entry_point or given)
        if not isinstance(name, str) or not callable(import_named(name)):
            raise InputError(f"entry_point should name a callable, as module:name, not {name!r}")
        return "entry_point", name
    if given is None:
        raise InputError("needs an id, such as 'CartPole-v1'")
    module, _, name = str(given).removeprefix("neuroevo_envs:").rpartition(":")
    if not module:
        return "id", _registered(name, "For an env that a module registers, write module:EnvId")
    if module == "envpool":
        raise InputError(f"EnvPool's envs cannot be given a seed for each episode: use {name}")
    imported = import_named(f"{module}:")
    hint = shadowing(module) or f"{getattr(imported, '__file__', module)} does not register it"
    try:
        return "id", f"{module}:{_registered(name, hint)}"
    except InputError:
        if not callable(getattr(imported, name, None)):
            raise
    return "entry_point", f"{module}:{name}"


def wrapper_table(wrappers: Any) -> list[Any]:
    """Each wrapper as its name, or as a table of `class` and its keywords."""
    table: list[Any] = []
    for each in wrappers if isinstance(wrappers, list | tuple) else [wrappers]:
        keywords = dict(each) if isinstance(each, Mapping) else {"class": each}
        key = next((key for key in keywords if key.lower() == "class"), "class")
        name = name_for(keywords.pop(key, None))
        if not isinstance(name, str) or ":" not in name:
            raise InputError(
                "wrappers: each should be 'module:Name', or a table with that as its class, as in "
                f"'gymnasium.wrappers:FlattenObservation', not {each!r}"
            )
        table.append({"class": name} | keywords if keywords else name)
    return table


def wrapper_names(table: list[Any]) -> list[str]:
    return [each if isinstance(each, str) else each["class"] for each in table]


def wrappings(table: list[Any], keep_text: bool) -> tuple[Wrapping, ...]:
    keywords = [{} if isinstance(each, str) else dict(each) for each in table]
    for each in keywords:
        each.pop("class", None)
    wraps = map(import_named, wrapper_names(table))
    return tuple(
        Wrapping(wrap, own if keep_text else with_switches(wrap, own))
        for wrap, own in zip(wraps, keywords, strict=True)
    )


def _registered(name: str, hint: str) -> str:
    """The registered id that `name` spells. Without a version, it is the latest."""
    _import_home_of(name)
    try:
        namespace, base, version = parse_env_id(name)
    except gym.error.Error:
        raise InputError(
            f"{name!r} is not an env id, such as 'CartPole-v1'. For your own env, write MODULE:ID "
            "or MODULE:FUNCTION"
        ) from None
    if version is None and (latest := find_highest_version(namespace, base)) is not None:
        name = f"{name}-v{latest}"
    try:
        return choose(name, gym.registry, "env id")
    except InputError as error:
        raise InputError(f"{str(error).partition(' Choose from')[0]} {hint}.") from None


def _import_home_of(name: str) -> None:
    for start, module in _REGISTERED_BY.items():
        if name.startswith(start) and not any(each.startswith(start) for each in gym.registry):
            if find_spec(package := module.partition(".")[0]) is None:
                raise InputError(f"{name} needs the package {package}, which is not installed")
            with blaming(package), warnings.catch_warnings(action="ignore"):
                # Gymnasium once called this for a package, and MinAtar still waits for that.
                getattr(import_module(module), "register_envs", lambda: None)()
