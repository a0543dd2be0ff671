"""A budget as the user states it: an amount, or a share of what a log cost."""

from dataclasses import dataclass
from fractions import Fraction

from bidwright.errors import InputError
from bidwright.money import MAX_AMOUNT, NANOS_PER_UNIT, Nanos, to_nanos


def budget_nanos(amount: float) -> Nanos:
    if (nanos := to_nanos(amount, "budget")) == 0:
        raise InputError("The budget is 0, which buys nothing. Give an amount above 0.")
    return nanos


@dataclass(frozen=True)
class Budget:
    nanos: Nanos | None = None
    share: Fraction | None = None

    @classmethod
    def of_amount(cls, amount: float) -> Budget:
        return cls(nanos=budget_nanos(amount))

    @classmethod
    def of_share(cls, share: float | str | Fraction) -> Budget:
        """Takes `1/8`, `0.125` or `12.5%`."""
        text = str(share).replace(" ", "")
        try:
            parsed = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError, ZeroDivisionError:
            parsed = Fraction(0)
        if parsed <= 0:
            raise InputError(f"The budget share is {share}: it must be above 0, such as 1/8, 0.125 or 12.5%.")
        return cls(share=parsed)

    def per_period(self, cost_nanos: Fraction) -> Nanos:
        """The money for one period, given what the log's own bidder paid in such a period."""
        if self.nanos is not None:
            return self.nanos
        nanos = int((self.share or 0) * cost_nanos)
        if not 0 < nanos <= MAX_AMOUNT * NANOS_PER_UNIT:
            size = "too large to count" if nanos else "nothing"
            raise InputError(f"That share of the log's cost is {size}. Give an amount with --budget.")
        return Nanos(nanos)
