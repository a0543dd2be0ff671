"""The shape of what a network is given."""

from typing import Self

import msgspec

from bidwright.features.encoder import Encoder
from bidwright.features.history import context_fields


class Layout(msgspec.Struct, frozen=True):
    """A row's slots: single-valued fields (the constant first), and then each multi-valued field."""

    single_slots: int
    multiple_widths: tuple[int, ...]
    context_slots: tuple[int, ...]
    """Where the fields that also describe past events are."""

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        multiple = tuple(field.width for field in encoder.fields if field.width > 1)
        return cls(
            encoder.width - sum(multiple), multiple, tuple(slot for _, slot in context_fields(encoder))
        )

    @property
    def fields(self) -> int:
        return self.single_slots + len(self.multiple_widths)

    @property
    def slots(self) -> int:
        return self.single_slots + sum(self.multiple_widths)
