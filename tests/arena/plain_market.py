"""The market of many bidders once more, as slow and as plain as it can be written."""

from bidwright.arena.day import pctrs


def values_of(day):
    return [pctrs(day, advertiser, 0, len(day.time)).tolist() for advertiser in range(len(day.offsets))]


def sell(rules, bids, tickets):
    """For one auction, the advertiser and the cost of each slot that is sold."""
    eligible = [each for each, bid in enumerate(bids) if bid > 0 and bid >= rules.reserve_nanos]
    order = sorted(eligible, key=lambda each: (bids[each], tickets[each]), reverse=True)
    ladder = [bids[each] for each in order] + [rules.reserve_nanos]
    return [
        (winner, ladder[slot if rules.first_price else slot + 1] * discount // 1000)
        for slot, (winner, discount) in enumerate(zip(order, rules.discounts.tolist(), strict=False))
    ]


def plain_market(day, rules, wanted_nanos, budgets):
    """The bids as placed, and the sales, of each auction. `wanted_nanos` has a row for each advertiser."""
    left, placed, sales = list(budgets), [], []
    for auction, wanted in enumerate(zip(*wanted_nanos, strict=True)):
        placed.append([min(bid, money) for bid, money in zip(wanted, left, strict=True)])
        sales.append(sell(rules, placed[-1], day.tickets[auction:]))
        for winner, cost in sales[-1]:
            left[winner] -= cost
    return placed, sales


def plain_deviation(day, rules, placed, advertiser, budget):
    """The most value that fits the budget, trying every multiplier at which the outcome changes."""
    values, best = values_of(day)[advertiser], 0.0
    prices = [
        sorted(
            (max(bid, rules.reserve_nanos) for each, bid in enumerate(bids) if each != advertiser),
            reverse=True,
        )
        + [rules.reserve_nanos] * len(rules.discounts)
        for bids in placed
    ]
    for k in {price / value for row, value in zip(prices, values, strict=True) for price in row}:
        bought = spent = 0
        for row, value in zip(prices, values, strict=True):
            for price, discount in zip(row, rules.discounts.tolist(), strict=False):
                if k >= price / value:
                    bought += value * discount / 1000
                    spent += k * value * discount / 1000 if rules.first_price else price * discount // 1000
                    break
        if spent <= budget:
            best = max(best, bought)
    return best
