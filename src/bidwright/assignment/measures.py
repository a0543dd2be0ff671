"""The last pass: what each method's choices are worth, and the bound that certifies the optimum."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import fsum
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from bidwright.arrays import Floats
from bidwright.assignment.blocks import Block
from bidwright.assignment.normalisation import Normalisation
from bidwright.assignment.optimal import Optimum
from bidwright.assignment.problem import Problem
from bidwright.assignment.results import CampaignResult, MethodResult, Summary
from bidwright.assignment.shortlists import Choices
from bidwright.assignment.sums import products, total_and_excess
from bidwright.compiled import kernel

_USERS_TO_CORRELATE = 1 << 15
_MOST_PRODUCTS = 1 << 32
_LEAST_GAIN = 1e-9
_ALIKE = 0.99


class _Sums(NamedTuple):
    given: Floats
    """(methods, campaigns, 3): the number, values and raw scores of the users who were given."""
    offered: Floats
    """(campaigns, 2): all eligible users' values, and their parts above the campaign's threshold."""
    regret: float
    """The surplus that users forgo by taking the optimum's choice and not their best at its prices."""


def summarise(problem: Problem, optimum: Optimum, others: Mapping[str, Choices], method: str) -> Summary:
    campaigns, quotas, thresholds = problem.campaigns, problem.quotas, _thresholds(problem)
    choices = {**others, "optimal": optimum.choices}
    measure = partial(
        _sums, normalisation=problem.normalisation, prices=optimum.prices, thresholds=thresholds
    )
    by_block = np.split(np.array(list(choices.values())), problem.scores.starts[1:-1], axis=1)
    parts = list(problem.scores.map(problem.executor, "Measuring", measure, by_block))
    counts, values, scores = np.sum([part.given for part in parts], axis=0).transpose(2, 0, 1)
    totals, excesses = np.sum([part.offered for part in parts], axis=0).T

    # The dual objective, written so that it has no rounding of its own where it equals the value.
    due = quotas > 0
    slack = fsum(part.regret for part in parts) + (quotas - counts[-1])[due] @ optimum.prices[due]
    upper_bound, random_value = fsum(values[-1]) + float(slack), fsum(quotas * totals / problem.eligible)
    # For any t, the n largest values sum to at most n t + sum (v - t)+, with equality at the nth largest.
    best_values, gain = quotas * thresholds + excesses, upper_bound - random_value
    methods = {
        name: MethodResult(
            name,
            value=fsum(own_values),
            share_of_best=fsum(own_values) / fsum(best_values),
            share_of_gain=(fsum(own_values) - random_value) / gain
            if gain > _LEAST_GAIN * upper_bound
            else None,
            kl=max(fsum(rel_entr(own_counts / problem.users, campaigns.shares)), 0.0),
            meets_quotas=bool((own_counts == quotas).all()),
            campaign_users=tuple(map(int, own_counts)),
            campaign_values=_means(own_values, own_counts),
        )
        for name, own_counts, own_values in zip(choices, counts, values, strict=True)
    }
    chosen, row = methods[method], list(choices).index(method)
    correlation = _correlation(problem)
    columns = (
        campaigns.names,
        campaigns.goals,
        campaigns.shares.tolist(),
        quotas.tolist(),
        chosen.campaign_users,
        chosen.campaign_values,
        _means(best_values, quotas.astype(np.float64)),
        _means(scores[row], counts[row]),
        problem.normalisation.means.tolist(),
        _finite(optimum.prices),
    )
    return Summary(
        source=problem.scores.name,
        method=method,
        users=problem.users,
        value=chosen.value,
        upper_bound=upper_bound,
        random_value=random_value,
        kl=chosen.kl,
        campaigns=tuple(CampaignResult(*cells) for cells in zip(*columns, strict=True)),
        methods=tuple(methods.values()),
        correlation=tuple(map(_finite, correlation)),
        notes=(*problem.campaigns.notes, *problem.scores.notes, *_notes(problem, chosen, correlation)),
    )


def _thresholds(problem: Problem) -> Floats:
    """The value of the last of each campaign's own best users, judged from the sample."""

    def threshold(campaign: int) -> float:
        scores = problem.sample.of(campaign)
        scores = scores[~np.isnan(scores)] if problem.scores.sparse else scores
        if not len(scores):
            scores = problem.normalisation.means[[campaign]]
        rank = len(scores) - max(
            round(len(scores) * problem.quotas[campaign] / problem.eligible[campaign]), 1
        )
        scores.partition(rank)
        return float(problem.normalisation.values(campaign, scores[rank : rank + 1])[0])

    return np.array([threshold(campaign) for campaign in range(len(problem.quotas))])


def _correlation(problem: Problem) -> Floats:
    """A user who is not eligible counts as average, so campaigns that share few users compete little."""
    (block,) = problem.sample.first(min(_USERS_TO_CORRELATE, _MOST_PRODUCTS // len(problem.quotas) ** 2))
    centred = np.empty((len(problem.quotas), block.size), np.float32)
    for campaign, column in enumerate(block.columns()):
        values = problem.normalisation.values(campaign, column)
        eligible = ~np.isnan(values)
        mean = total_and_excess(values, 0.0)[0] / max(int(np.count_nonzero(eligible)), 1)
        centred[campaign] = np.where(eligible, values - mean, 0)
    sums = products(centred)
    lengths = np.sqrt(np.where(sums.diagonal() > 0, sums.diagonal(), np.nan))
    correlation: Floats = np.clip(sums / lengths / lengths[:, None], -1, 1).round(4)
    return correlation


def _notes(problem: Problem, chosen: MethodResult, correlation: Floats) -> list[str]:
    notes, campaigns = [], problem.campaigns
    if len(flat := np.flatnonzero((problem.normalisation.scales == 0) & ~campaigns.views)):
        notes.append(f"All users have the same score for {campaigns.listed(flat)}, so all are worth 4 there.")
    if len(starved := np.flatnonzero((problem.quotas == 0) & (campaigns.budgets > 0))):
        notes.append(f"The budget of {campaigns.listed(starved)} is too small a share for even one user.")
    rivals = correlation[~np.eye(len(correlation), dtype=np.bool_) & ~np.isnan(correlation)]
    if len(rivals) and rivals.min() > _ALIKE:
        notes.append(
            "The scored campaigns rank users almost alike, so little is gained by choosing among them."
        )
    if not chosen.meets_quotas:
        notes.append(f"{chosen.method} misses the quotas, so the upper bound does not apply to it.")
    return notes


def _sums(
    block: Block, choices: Choices, normalisation: Normalisation, prices: Floats, thresholds: Floats
) -> _Sums:
    """The last row of `choices` is the optimum's."""
    orders = np.argsort(choices, axis=1, kind="stable")
    counts = np.array([np.bincount(own, minlength=len(prices)) for own in choices])
    given, stops = np.zeros((*counts.shape, 3)), np.cumsum(counts, axis=1)
    values, best, taken = np.empty(block.size), np.full(block.size, -np.inf), np.empty(block.size)
    offered = []
    for campaign, column in enumerate(block.columns()):
        normalisation.values(campaign, column, out=values)
        offered.append(total_and_excess(values, thresholds[campaign]))
        _keep_best(values, prices[campaign], best)
        for own, order, count, stop in zip(
            given, orders, counts[:, campaign], stops[:, campaign], strict=True
        ):
            rows = order[stop - count : stop]
            own[campaign] = count, values[rows].sum(), column[rows].sum(dtype=np.float64)
        taken[rows] = values[rows] - prices[campaign]
    return _Sums(given, np.array(offered), float((best - taken).sum()))


@kernel
def _keep_best(values: Floats, price: float, best: Floats) -> None:
    for row in range(len(values)):
        best[row] = np.fmax(best[row], values[row] - price)


def _means(totals: Floats, counts: Floats) -> tuple[float | None, ...]:
    return _finite(totals / np.where(counts > 0, counts, np.nan))


def _finite(numbers: Floats | Sequence[float]) -> tuple[float | None, ...]:
    return tuple(np.where(np.isfinite(numbers), numbers, np.array(None)).tolist())
