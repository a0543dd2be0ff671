"""Each assignment method's share of the optimum's gain over random, and how well saved prices hold shares."""

from collections import Counter

import numpy as np
from harness import data_folder, mean_and_margin, print_table

from bidwright.assignment import Summary, assign
from bidwright.assignment.experiment import CAMPAIGNS, log_experiment, simulated_experiment
from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores

SEEDS = range(1, 6)
NEW_USERS = 200_000


def simulated(users: int, campaigns: int, seed: int) -> Summary:
    scores = simulate_scores(users, campaigns, world=seed, seed=seed)
    return assign(scores, simulate_campaigns(campaigns, world=seed), compare=True, seed=seed).summary


def real(click_model: str, seed: int) -> Summary:
    logs = (data_folder() / f"season2-clicks/{part}.csv.gz" for part in ("train", "test"))
    return log_experiment(*logs, click_model=click_model, seed=seed).summary


def gains(name: str, runs: list[Summary]) -> list[str]:
    by_method = zip(*(run.methods for run in runs), strict=True)
    shares = [mean_and_margin([100 * each.share_of_gain for each in own], 2) for own in by_method]
    gain = mean_and_margin([(run.value - run.random_value) / run.users for run in runs])
    gap = max(run.upper_bound - run.value for run in runs)
    return [name, *shares[2:], gain, f"{gap:g}"]


def drift(users: int, count: int, seed: int) -> list[float]:
    """The percentage of new users who would have to change campaign for the shares to be exact.

    Beside it, that of a lottery with exactly the right chances, which is noise alone.
    """
    campaigns = CAMPAIGNS if count == len(CAMPAIGNS) else simulate_campaigns(count, world=seed)
    result = assign(simulate_scores(users, count, world=seed, seed=seed), campaigns, compare=False)
    new = simulate_scores(NEW_USERS, count, world=seed, seed=1000 + seed).drop("user").to_numpy(order="c")
    given = Counter(result.prices.assign(row, str(user)) for user, row in enumerate(new))
    targets = np.array([each.budget_share for each in result.summary.campaigns])
    counts = [
        [given[name] for name in result.prices.names],
        np.random.default_rng(seed).multinomial(NEW_USERS, targets),
    ]
    return list(50 * np.abs(np.array(counts) / NEW_USERS - targets).sum(axis=1))


def main() -> None:
    problems = {
        "Simulated: OTTO's set-up": lambda seed: simulated_experiment(seed).summary,
        "Simulated: 100,000 x 50": lambda seed: simulated(100_000, 50, seed),
        "Simulated: 1,200,000 x 50": lambda seed: simulated(1_200_000, 50, seed),
        "season2-clicks, `auto` click model": lambda seed: real("auto", seed),
        "season2-clicks, `fm` click model": lambda seed: real("fm", seed),
    }
    print_table(
        [
            "Problem",
            "m3, %",
            "m4, %",
            "m5, %",
            "optimal, % (target 100)",
            "Gain per user",
            "Bound less value",
        ],
        (gains(name, list(map(run, SEEDS))) for name, run in problems.items()),
    )
    sizes = [(100_000, 5), (100_000, 50), (1_000_000, 50)]
    print_table(
        ["Prices from", "New users off target, %", "A lottery, %"],
        (
            [
                f"{users:,} x {count}",
                *(
                    mean_and_margin(own, 2)
                    for own in np.transpose([drift(users, count, seed) for seed in SEEDS])
                ),
            ]
            for users, count in sizes
        ),
    )


if __name__ == "__main__":
    main()
