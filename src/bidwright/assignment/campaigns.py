"""The campaigns, and how many users each is due."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from math import lcm
from typing import Literal, get_args

import numpy as np
import polars as pl

from bidwright.arrays import Flags, Floats, Integers
from bidwright.assignment.columns import CAMPAIGN, read_ids
from bidwright.errors import InputError
from bidwright.logs.tables import (
    Rows,
    TableSource,
    find_column,
    name_key,
    open_tables,
    require_column,
    to_numbers,
)

Goal = Literal["click", "view", "conversion"]

MAX_CAMPAIGNS = 2000
_GOALS: Mapping[str, Goal] = {spelling: goal for goal in get_args(Goal) for spelling in (goal, f"{goal}s")}


@dataclass(frozen=True)
class Campaigns:
    source: str
    """What messages call their table."""
    names: tuple[str, ...]
    budgets: Floats
    goals: tuple[Goal, ...]
    features: Mapping[str, Sequence[object]]
    """The other columns, by `name_key`: what a click model should know of each, such as its creative."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def views(self) -> Flags:
        return np.array([goal == "view" for goal in self.goals])

    @property
    def shares(self) -> Floats:
        return self.budgets / float(self.budgets.sum())

    def number_of(self, name: str, where: str, removal: str) -> int:
        """The place of a campaign that the scores name. Case and spacing count only to tell two apart."""
        if name in self.names:
            return self.names.index(name)
        alike = [number for number, own in enumerate(self.names) if name_key(own) == name_key(name)]
        if len(alike) == 1:
            return alike[0]
        close = get_close_matches(name, self.names, n=1, cutoff=0.8)
        raise InputError(
            f"{where} has scores for `{name}`, which is not in {self.source}. "
            + (f"Did you mean `{close[0]}`? If not, add" if close else "Add")
            + f" it there (a budget of 0 gives it no users), or {removal}."
        )

    def check_scored(self, scored: Flags, where: str) -> None:
        """Refuse a campaign that needs scores and has none."""
        if len(missing := np.flatnonzero(~scored & ~self.views)):
            raise InputError(
                f"{where} has no scores for {self.listed(missing)} of {self.source}. "
                "Add them, or remove the campaign."
            )

    def listed(self, numbers: Integers) -> str:
        shown = ", ".join(f"`{self.names[number]}`" for number in numbers[:10])
        others = f" and {len(numbers) - 10} more" * (len(numbers) > 10)
        return f"campaign{'s' * (len(numbers) > 1)} {shown}{others}"


def apportion(weights: Floats | Integers, total: int) -> Integers:
    """Whole numbers in proportion to `weights` that sum to `total`, by largest remainder."""
    fractions = [Fraction(weight) for weight in weights.tolist()]
    denominator = lcm(*(fraction.denominator for fraction in fractions))
    exact = [int(fraction * denominator) for fraction in fractions]
    whole = sum(exact)
    floors, remainders = zip(*(divmod(weight * total, whole) for weight in exact), strict=True)
    quotas = np.array(floors, dtype=np.int64)
    largest = sorted(range(len(exact)), key=remainders.__getitem__, reverse=True)
    quotas[largest[: total - quotas.sum()]] += 1
    return quotas


def read_campaigns(source: TableSource) -> Campaigns:
    """A table with `campaign`, `budget` and optionally `goal`."""
    table, *others = open_tables(source, (*CAMPAIGN, "budget", "goal"))
    if others:
        raise InputError(f"The campaigns must be one file, and not {table.name} and {others[0].name}.")
    campaign, budget = require_column(table, CAMPAIGN), require_column(table, ["budget", "dailybudget"])
    goal = find_column(table, ["goal", "kpi"])
    rows = table.read(dict.fromkeys(table.columns, pl.String))
    if not 0 < rows.frame.height <= MAX_CAMPAIGNS:
        raise InputError(
            f"{table.name} has {rows.frame.height:,} campaigns. List from 1 to {MAX_CAMPAIGNS:,}."
        )
    names = read_ids(rows, campaign).cast(pl.String)
    rows.refuse(campaign, ~names.is_first_distinct(), "which an earlier row has too. List it once.")
    features = rows.frame.drop(campaign, budget, *([goal] if goal else []))
    return Campaigns(
        table.name,
        tuple(names),
        _budgets(rows, budget, names),
        _goals(rows, goal) if goal else (_GOALS["click"],) * len(names),
        {name_key(column.name): column.to_list() for column in features},
        rows.notes,
    )


def _budgets(rows: Rows, column: str, names: pl.Series) -> Floats:
    budgets = to_numbers(rows, column).to_numpy()
    faulty = pl.Series(~((budgets >= 0) & np.isfinite(budgets)))
    if faulty.any():
        rows.refuse(column, faulty, f"but campaign `{names.filter(faulty)[0]}` needs a budget of 0 or more.")
    if not budgets.any():
        raise InputError(f"Every budget in {rows.name} is 0. Give at least one campaign a budget.")
    return budgets


def _goals(rows: Rows, column: str) -> tuple[Goal, ...]:
    given = rows.frame[column].cast(pl.String).fill_null("click").str.strip_chars().str.to_lowercase()
    rows.refuse(column, ~given.is_in(list(_GOALS)), "but must be click, view or conversion.")
    return tuple(_GOALS[goal] for goal in given)
