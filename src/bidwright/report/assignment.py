"""The words and cells of an assignment, for the terminal and the page alike."""

from heapq import nlargest

from rich.table import Table

from bidwright.assignment import CampaignResult, Summary
from bidwright.report.figures import Cells, number, percent
from bidwright.report.terminal import print_blocks, terminal_table

RULES = {
    "m1": "random",
    "m2": "top score",
    "m3": "score, if room",
    "m4": "value, if room",
    "m5": "OTTO's rule",
}
VALUES = (
    "A value is 4 plus how many standard deviations, up to 3, a user suits a campaign better than its "
    "average user. Best users are those that a campaign would pick if it had no rivals. Score is the mean "
    "raw score of its users, and Average that of all."
)
MEASURES = (
    "Gain is over a random assignment that meets the quotas. KL is the divergence of user shares from budget "
    "shares. A method that misses the quotas can exceed 100%."
)

_CAMPAIGNS_IN_A_TERMINAL = 20
_RIVALRIES = 5
_LEAST_RIVALRY = 0.05


def print_assignment(result: Summary) -> None:
    campaigns, rivals = campaign_table(result, _CAMPAIGNS_IN_A_TERMINAL), rival_table(result)
    hidden = len(result.campaigns) - _CAMPAIGNS_IN_A_TERMINAL
    blocks: list[str | Table] = [
        f"{title(result)}\n{verdict(result)}\n",
        terminal_table(campaigns, text_columns=2),
        f"And {hidden:,} smaller campaigns: see --report or --json.\n" * (hidden > 0) + f"\n{VALUES}\n",
        terminal_table(method_table(result)),
        f"\n{MEASURES}",
    ]
    if len(rivals) > 1:
        blocks += ["", terminal_table(rivals)]
    print_blocks(*blocks, notes=result.notes)


def title(result: Summary) -> str:
    users, campaigns = result.users, len(result.campaigns)
    sizes = f"{users:,} user{'s' * (users > 1)} to {campaigns:,} campaign{'s' * (campaigns > 1)}"
    return f"{sizes}, from {result.source}"


def verdict(result: Summary) -> str:
    chosen = next(each for each in result.methods if each.method == result.method)
    value, bound = number(result.value, 6), number(result.upper_bound, 6)
    if not chosen.meets_quotas:
        return f"{result.method} has a value of {value} but misses the quotas. Meeting them allows {bound}."
    if result.value >= result.upper_bound:
        return f"Every quota is met, with a value of {value}. That equals the upper bound, so none is better."
    return f"{result.method} meets every quota, with a value of {value}. The upper bound is {bound}."


def largest(result: Summary, count: int | None) -> list[int]:
    """The places of the campaigns with the largest budgets, in their own order."""
    places = range(len(result.campaigns))
    return sorted(nlargest(count or len(places), places, key=lambda at: result.campaigns[at].budget_share))


def campaign_table(result: Summary, limit: int | None = None) -> Cells:
    headings = ["Campaign", "Goal", "Budget", "Users", "Value", "Best users", "Of best", "Score", "Average"]
    return [headings, *(_campaign_row(result.campaigns[at]) for at in largest(result, limit))]


def method_table(result: Summary) -> Cells:
    rows = [
        [
            f"{each.method}: {RULES[each.method]}" if each.method in RULES else each.method,
            number(each.value, 6),
            percent(each.share_of_best, 2),
            percent(each.share_of_gain, 2),
            f"{each.kl:.4f}",
            "met" if each.meets_quotas else "missed",
        ]
        for each in result.methods
    ]
    return [["Method", "Value", "Of best users", "Of optimal gain", "KL", "Quotas"], *rows]


def rival_table(result: Summary) -> Cells:
    pairs = (
        (correlation, f"{result.campaigns[second].campaign} and {result.campaigns[first].campaign}")
        for first, row in enumerate(result.correlation)
        for second, correlation in enumerate(row[:first])
        if correlation and correlation >= _LEAST_RIVALRY
    )
    rows = [[pair, f"{correlation:.2f}"] for correlation, pair in nlargest(_RIVALRIES, pairs)]
    return [["Campaigns that compete most", "Correlation"], *rows]


def _campaign_row(each: CampaignResult) -> list[str]:
    scored = each.goal != "view"
    return [
        each.campaign,
        each.goal,
        percent(each.budget_share),
        number(each.users),
        number(each.value, 3),
        number(each.best_value, 3),
        percent(each.value / each.best_value if each.value and each.best_value else None),
        number(each.score if scored else None, 3),
        number(each.average_score if scored else None, 3),
    ]
