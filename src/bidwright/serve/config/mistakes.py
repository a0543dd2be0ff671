"""Says which key of a TOML file is wrong. msgspec finds the fault, but hides the names of a table's keys."""

from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import inspect

_WORDS = {
    "Object missing required field": "Add the key",
    "`array`": "a list",
    "`object`": "a table",
    "$.": "",
}


def first_mistake(value: Any, kind: Any, path: str = "") -> str | None:
    """The innermost place at which `value` is not of this kind, and why."""
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        kind = _meant(value, kind)
        for key, part, part_kind in _parts(value, kind):
            if mistake := first_mistake(part, part_kind, f"{path}.{key}".lstrip(".")):
                return mistake
        shape = inspect.type_info(kind)
        return _unknown_key(value, shape, path) or _worded(value, shape, path, str(error))
    return None


def _meant(value: Any, kind: Any) -> Any:
    """Of a union, the member that the value is meant to be."""
    if get_origin(kind) not in (Union, UnionType):
        return kind
    members = [member for member in get_args(kind) if member is not NoneType]
    tag = value.get("type") if isinstance(value, dict) else None
    tagged = (member for member in members if tag and getattr(inspect.type_info(member), "tag", None) == tag)
    return members[0] if len(members) == 1 else next(tagged, kind)


def _parts(value: Any, kind: Any) -> list[tuple[object, Any, Any]]:
    """Each part's key, value and kind."""
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    if get_origin(kind) is tuple and isinstance(value, list):
        return [(number, part, get_args(kind)[0]) for number, part in enumerate(value, 1)]
    if get_origin(kind) is dict and isinstance(value, dict):
        return [(item[0], *each) for item in value.items() for each in zip(item, get_args(kind), strict=True)]
    if isinstance(inspect.type_info(kind), inspect.StructType) and isinstance(value, dict):
        fields = msgspec.structs.fields(kind)
        return [(field.name, value[field.name], field.type) for field in fields if field.name in value]
    return []


def _unknown_key(value: Any, shape: inspect.Type, path: str) -> str | None:
    if not (isinstance(shape, inspect.StructType) and isinstance(value, dict)):
        return None
    known = [field.name for field in shape.fields]
    for key in value.keys() - {*known, shape.tag_field}:
        close = get_close_matches(key, known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"The keys there are {', '.join(known)}."
        return f"`{key}` is not a key of {f'[{path}]' if path else 'the top level'}. {hint}"
    return None


def _worded(value: Any, shape: inspect.Type, path: str, error: str) -> str:
    if isinstance(shape, inspect.LiteralType):
        return f"`{path}` is {value!r}: it must be one of {', '.join(map(str, shape.values))}."
    if isinstance(shape, inspect.Metadata) and shape.extra_json_schema:
        return f"`{path}` is {value!r}: it must be {shape.extra_json_schema['description']}."
    for theirs, ours in _WORDS.items():
        error = error.replace(theirs, ours)
    return f"In `{path}`: {error}." if path else f"{error}."
