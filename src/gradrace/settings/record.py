"""A record of settings is a frozen dataclass. Each field is a key, annotated with its `Key`."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

from gradrace.errors import unknown
from gradrace.settings.checks import Check


@dataclass(frozen=True)
class Key:
    check: Check
    help: str
    literal: bool = False  # it holds the user's own names, which Hydra's grammar would mangle


@dataclass(frozen=True)
class Record:
    """Every value is checked when the record is made. None stands for the default."""

    def __post_init__(self) -> None:
        for name, key in self.declared().items():
            value, default = getattr(self, name), getattr(type(self), name)
            if value is not default:
                object.__setattr__(self, name, default if value is None else key.check(name, value))

    @classmethod
    @functools.cache
    def declared(cls) -> Mapping[str, Key]:
        hints = get_type_hints(cls, include_extras=True)
        return {name: hint.__metadata__[0] for name, hint in hints.items()}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From keys that must all be this record's."""
        for name in given:
            if name not in cls.declared():
                raise unknown("key", name, cls.declared())
        return cls(**given)

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> Self:
        """From those of the keys that are this record's."""
        return cls(**{name: given[name] for name in cls.declared() if name in given})

    def changes(self) -> dict[str, object]:
        """The keys that differ from their defaults."""
        defaults = type(self)  # an empty list, as params.yaml's `drop` is, counts as unset
        return {k: v for k, v in vars(self).items() if v not in ([], getattr(defaults, k))}
