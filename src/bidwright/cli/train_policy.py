from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def train_policy(
    logs: options.Logs,
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder to save it in, which may also hold click models.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="Saved models; they override a pctr column.")
    ] = None,
    click_model: options.ClickModel = "auto",
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Rounds of practice, each on a new batch of replays.")
    ] = None,
    seed: options.Seed = 0,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    json: options.Json = False,
) -> None:
    """Train the pacing policy of the rl and hybrid strategies.

    $ bidwright train-policy week.parquet --out models
    """
    from bidwright import rl

    curve = rl.train_policy(
        logs,
        out,
        model=model,
        click_model=click_model,
        iterations=rl.ITERATIONS if iterations is None else iterations,
        seed=seed,
        reading=options.read_options(columns, ignore, timezone),
    ).learning_curve
    show(
        {"iterations": len(curve), "learning_curve": curve},
        f"In practice, the policy went from {curve[0]:.1%} to {curve[-1]:.1%} of the optimum.\n"
        f"Try it on other auctions with `bidwright backtest --strategy rl:policy={out}`.",
        json=json,
    )
