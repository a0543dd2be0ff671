"""Reads JSON as senders write it: numbers as text, ids as numbers, a scalar for a list, null for absent."""

import math
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import inspect

_FLAGS = {"true": 1, "false": 0}


class Tidier[T]:
    """Tidy JSON is decoded at full speed, and only the rest is walked in Python."""

    def __init__(self, kind: type[T]) -> None:
        self._kind, self._shape = kind, inspect.type_info(kind)
        self._decode = msgspec.json.Decoder(kind, strict=False).decode

    def decode(self, text: bytes | str) -> T:
        """Raises ValueError if no reading makes sense."""
        try:
            try:
                return self._decode(text)
            except msgspec.ValidationError:
                return msgspec.convert(_tidy(msgspec.json.decode(text), self._shape), self._kind)
        except RecursionError:
            raise ValueError("JSON is nested too deeply") from None


def _tidy(value: Any, shape: inspect.Type) -> Any:
    """None stands for absent. What cannot be tidied is left for `convert` to refuse."""
    if isinstance(shape, inspect.UnionType):
        shape = shape.types[0]
    if value is None or value in ("", []):
        return None
    match shape:
        case inspect.StructType(fields=fields) if isinstance(value, dict):
            if not isinstance(value.get("ext"), dict):  # An extension may hold anything.
                value.pop("ext", None)
            tidied = {field.name: _tidy(value.get(field.name), field.type) for field in fields}
            return {name: part for name, part in tidied.items() if part is not None}
        case inspect.VarTupleType(item_type=item):
            items = (_tidy(each, item) for each in (value if isinstance(value, list) else [value]))
            return [each for each in items if each is not None]
        case inspect.StrType(max_length=longest):
            return (value if isinstance(value, str) else msgspec.json.encode(value).decode())[:longest]
        case inspect.FloatType() | inspect.IntType() if isinstance(value, str | int | float):
            with suppress(ValueError, OverflowError):
                number = float(_FLAGS.get(str(value).strip().lower(), value))
                if isinstance(shape, inspect.FloatType):
                    return number
                return min(max(math.trunc(number), shape.ge or -math.inf), shape.le or math.inf)
    return value
