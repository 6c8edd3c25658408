"""Tables of settings that a `kind` chooses between: one of ours, or a class of the user's."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, ClassVar, TypeVar, cast

from pydantic import create_model

from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import name_for, unmarked
from neuroevo_envs.core.errors import InputError, blaming, choose
from neuroevo_envs.core.settings import Settings

_PLAIN = {kind.__name__: kind for kind in (bool, int, float, str)}


class KindSettings(Settings):
    """The settings of one kind of algorithm or policy."""

    kind: str

    makes: ClassVar[Any] = None
    """The class that these are the settings of."""

    @property
    def code(self) -> tuple[str, ...]:
        """The names that it imports."""
        return (self.kind,) if ":" in self.kind else ()

    def keywords(self) -> dict[str, Any]:
        """Those of the settings that the constructor of `makes` takes."""
        parameters = inspect.signature(self.makes).parameters
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        return {k: v for k, v in self if k != "kind" and (takes_all or k in parameters)}

    def blamed(self) -> AbstractContextManager[None]:
        """Around a call of the class, whose errors are the user's if the class is."""
        return blaming(unmarked(self.kind)) if ":" in self.kind else nullcontext()


Kind = TypeVar("Kind", bound=KindSettings)


def by_kind(kinds: Mapping[str, type[Kind]], base: type) -> Callable[[Any], Any]:
    """A validator that reads a table as the settings that its `kind` names, or the first kind's.

    A kind with a colon names a subclass of `base`, whose `settings_class` it is read as.
    """

    def parse(table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        key = next((key for key in table if str(key).lower() == "kind"), "kind")
        kind = name_for(table.get(key, next(iter(kinds))))
        if isinstance(kind, str) and ":" in kind:
            return _settings_of(kind, import_named(kind), base).model_validate({**table, key: kind})
        return kinds[choose(kind, kinds, "kind")].model_validate(table)

    return parse


@lru_cache(maxsize=64)
def _settings_of(kind: str, plugin: Any, base: Any) -> type[KindSettings]:
    """The class's own settings, and one more for each further keyword of its constructor."""
    if base not in getattr(plugin, "__mro__", ()):
        raise InputError(f"{kind} should be a subclass of neuroevo's {base.__name__}")
    if inspect.isabstract(plugin):
        raise InputError(f"{kind} lacks {', '.join(sorted(plugin.__abstractmethods__))}")
    inherited = plugin.settings_class
    fields: dict[str, Any] = _keyword_fields(plugin, plugin.supplied)
    for name in fields.keys() & inherited.model_fields.keys():  # only its default is new
        known, (_, default) = inherited.model_fields[name], fields.pop(name)
        if default is not ...:
            fields[name] = (known.rebuild_annotation(), default)
    made = create_model(inherited.__name__, __base__=inherited, kind=(str, kind), **fields)
    setattr(made, "makes", plugin)  # noqa: B010
    return cast(type[KindSettings], made)


def _keyword_fields(plugin: type, supplied: tuple[str, ...]) -> dict[str, Any]:
    """The keywords of each constructor, as far up as they are passed on."""
    fields: dict[str, Any] = {}
    for constructor in filter(None, (vars(each).get("__init__") for each in plugin.__mro__[:-1])):
        _, *parameters = inspect.signature(constructor).parameters.values()
        for each in parameters:
            if each.name not in supplied and each.kind not in (
                each.VAR_KEYWORD,
                each.VAR_POSITIONAL,
            ):
                fields.setdefault(each.name, _field(each))
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break
    return fields


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    """A type and a default. Only the plainest annotations are checked, as text or as types."""
    default = ... if parameter.default is parameter.empty else parameter.default
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    kind = _PLAIN.get(annotation, Any) if default is not None else Any
    return (bool if isinstance(default, bool) else kind), default
