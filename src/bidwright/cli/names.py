"""The names that help lists and the shell completes.

The catalogues that define them take seconds to import, so a test holds these to them.
"""

from collections.abc import Sequence
from typing import Any

import typer

STRATEGIES = (
    *("auto", "dual", "rlb", "ortb", "linear", "max-cpc", "ss-mdp", "fixed", "pid", "lyapunov"),
    *("rl", "hybrid", "nba", "ua", "uaa", "taa", "oaa"),
)
CLICK_MODELS = ("auto", "logistic", "fm", "ffm", "deepfm", "transformer-fm")
PRICE_MODELS = ("auto", "dlf", "kaplan-meier", "kaplan-meier-segments", "cox", "log-normal")
PLANNERS = ("bayes", "abplanner", "q-mckp", "traffic", "equal")
METHODS = ("optimal", "m1", "m2", "m3", "m4", "m5")


def one_of(names: Sequence[str], purpose: str, more: str = "", panel: str | None = None) -> Any:
    """An option that offers `names`. The job checks it, since it may take settings or a user's own."""
    return typer.Option(
        metavar="NAME",
        help=f"{purpose}: {', '.join(names)}. {more}".strip(),
        autocompletion=lambda: names,
        rich_help_panel=panel,
    )


def timezones() -> list[str]:
    from zoneinfo import available_timezones

    return sorted(available_timezones())
