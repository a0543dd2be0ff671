"""A plan in the terminal, beside each stage's past return."""

import math

import numpy as np

from bidwright.planning import Plan
from bidwright.planning.run import summing_exactly
from bidwright.report.figures import number, percent
from bidwright.report.terminal import print_blocks, terminal_table

_HEADINGS = ["Stage", "Past cost", "Past value", "Value per cost", "Plan", "Share", ""]
_BAR = 16


def print_plan(result: Plan) -> None:
    rounds = f"{result.rounds} round{'s' * (result.rounds != 1)} of " * bool(result.rounds)
    title = f"Plan for {number(result.budget)} by {result.planner}, from {rounds}{result.history}\n"
    table = terminal_table([_HEADINGS, *_rows(result)])
    table.columns[-1].justify = "left"
    print_blocks(title, table, *_verdict(result), notes=result.notes)


def _rows(result: Plan) -> list[list[str]]:
    """The amounts are rounded so that they still add up."""
    budget = result.budget or 1
    decimals = max(2, 3 - math.floor(math.log10(budget)))
    amounts = summing_exactly(np.array(result.plan), result.budget, 10.0**-decimals)
    return [
        [
            stage.name,
            *(number(figure, 3) for figure in (stage.cost, stage.value, stage.value_per_cost)),
            f"{amount:,.{decimals}f}",
            percent(amount / budget),
            "\N{FULL BLOCK}" * round(_BAR * amount / (amounts.max() or 1)),
        ]
        for stage, amount in zip(result.stages, amounts, strict=True)
    ]


def _verdict(result: Plan) -> list[str]:
    if result.elasticity is None:
        return []
    return [f"\n10% more spend in a stage is expected to bring {1.1**result.elasticity - 1:.0%} more value."]
