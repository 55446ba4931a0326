"""What saved files may hold: kinds with a stable tag, declared fields, a version and migrations.

A kind's fields are its class's annotations. The class may be renamed or moved at will. To change a field or
its meaning, raise the version and write a `migration` to it.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

T = TypeVar("T", bound=type)
Fields = dict[str, Any]
Migration = Callable[[Fields], Fields]


@dataclass(frozen=True)
class Kind:
    tag: str
    cls: type
    version: int


KINDS: dict[str, Kind] = {}
_KIND_OF: dict[type, Kind] = {}
_MIGRATIONS: dict[tuple[str, int], Migration] = {}
_NUMBERS: dict[type, Any] = {float: numbers.Real, int: numbers.Integral, bool: bool | np.bool_}


def saved(tag: str, version: int = 1) -> Callable[[T], T]:
    """Allow a class in saved files, under a tag that never changes.

    A class whose fields depend on its state has a static `fields_to_save(declared, values)`, which returns
    the annotations that apply.
    """

    def declare(cls: T) -> T:
        KINDS[tag] = _KIND_OF[cls] = Kind(tag, cls, version)
        return cls

    return declare


def migration(tag: str, to_version: int) -> Callable[[Migration], Migration]:
    """Declare how a kind's fields become those of this version, from the released version before it.

    Its parts are migrated first. What an older version took from a default or a constant is written out
    here, never imported.
    """
    return lambda function: _MIGRATIONS.setdefault((tag, to_version), function)


def kind_of(cls: type) -> Kind | None:
    return _KIND_OF.get(cls)


def versions_of(cls: type) -> dict[str, int]:
    """By tag, the version of each saved kind that the class inherits from, and last its own."""
    return {kind.tag: kind.version for base in cls.__mro__[::-1] if (kind := kind_of(base))}


def fields_of(value: Any) -> Fields:
    """What is saved of an object. It is checked now, so that no file is written that would not open."""
    cls, values = type(value), vars(value)
    fields = {name: values[name] for name in _expected(cls, values) if name in values}
    _check(cls, fields)
    return fields


def restore(cls: type, versions: Mapping[str, int], fields: Fields) -> Any:
    """The object that had these fields under these versions. Raises `ValueError` if they do not fit."""
    for tag, current in versions_of(cls).items():
        written = versions.get(tag, 1)
        if written not in (1, current) and (tag, written) not in _MIGRATIONS:
            raise ValueError(f"no release wrote version {written} of {tag}")
        for version in range(written + 1, current + 1):
            if migrate := _MIGRATIONS.get((tag, version)):
                fields = migrate(fields)
    _check(cls, fields)
    restored: Any = object.__new__(cls)
    vars(restored).update(fields)
    return restored


@cache
def declared_fields(cls: type) -> Fields:
    """Names that start with an underscore are caches, which are rebuilt on use."""
    hints = get_type_hints(cls).items()
    return {name: hint for name, hint in hints if name[0] != "_" and get_origin(hint) is not ClassVar}


def _expected(cls: Any, values: Fields) -> Fields:
    declared = declared_fields(cls)
    return cls.fields_to_save(declared, values) if hasattr(cls, "fields_to_save") else declared


def _check(cls: type, fields: Fields) -> None:
    expected, tag = _expected(cls, fields), _KIND_OF[cls].tag
    if missing := [name for name in expected if name not in fields]:
        raise ValueError(f"{tag} lacks {', '.join(missing)}")
    for name, value in fields.items():
        if name not in expected:
            raise ValueError(f"{tag} has no field {name}")
        if not _conforms(value, expected[name], cls):
            raise ValueError(f"{name} of {tag} is not of its declared type")


def _conforms(value: Any, hint: Any, owner: type) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin is None:
        return isinstance(value, owner if hint is Self else _NUMBERS.get(hint, hint))
    if origin in (Union, UnionType, Annotated):
        return any(_conforms(value, part, owner) for part in parts[: 1 if origin is Annotated else None])
    if origin is Literal:
        return value in parts
    if not isinstance(value, origin):
        return False
    if issubclass(origin, Mapping):
        return all(_conforms(item, parts[1], owner) for item in value.values())
    if origin is tuple and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(_conforms, value, parts, [owner] * len(parts)))
    return not issubclass(origin, Sequence) or all(_conforms(item, parts[0], owner) for item in value)
