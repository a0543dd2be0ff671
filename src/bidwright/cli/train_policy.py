from pathlib import Path
from typing import Annotated

import typer

from bidwright.cli import options


def train_policy(
    logs: options.Logs,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to save it in, which may also hold click models.")
    ],
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Saved models; they override a pctr column.")
    ] = None,
    click_model: Annotated[
        str, typer.Option(metavar="NAME", help="The model to fit, if one is needed.")
    ] = "auto",
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Rounds of practice, each on a new batch of replays.")
    ] = None,
    seed: options.Seed = 0,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    json: options.Json = False,
) -> None:
    """Train the pacing policy of the rl and hybrid strategies."""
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
    if json:
        options.print_json({"iterations": len(curve), "learning_curve": curve})
    else:
        print(
            f"In practice, the policy went from {curve[0]:.1%} to {curve[-1]:.1%} of the optimum.\n"
            f"Try it on other auctions with `bidwright backtest --strategy rl:policy={out}`."
        )
