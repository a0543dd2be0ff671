from pathlib import Path
from typing import Annotated, Literal

import typer

from bidwright.cli import options


def plan(
    budget: Annotated[float, typer.Option(metavar="X", help="Currency for the next round.")],
    history: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HISTORY",
            help="A table of round, stage, budget, cost, value and perhaps auctions; or an auction log.",
        ),
    ] = None,
    planner: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="bayes, bayes:bidder=value-aware, abplanner:policy=DIR, q-mckp, traffic or equal.",
        ),
    ] = "bayes",
    stages: Annotated[
        int | None, typer.Option(metavar="N", help="Default: those of the table, or a log's 24 hours.")
    ] = None,
    campaign: Annotated[str | None, typer.Option(metavar="NAME", help="The one to plan, of several.")] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: Annotated[int, typer.Option(hidden=True)] = 0,  # Plans have no chance in them.
    json: options.Json = False,
) -> None:
    """Split tomorrow's budget over the day's stages, from a few days of history."""
    from bidwright.planning import plan

    reading = options.read_options(columns, ignore, timezone)
    result = plan(history or None, budget, planner=planner, stages=stages, campaign=campaign, reading=reading)
    if json:
        options.print_json(result)
    else:
        from bidwright.report.plan import print_plan

        print_plan(result)


def train_planner(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save it in.")],
    histories: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[HISTORY]...",
            help="A table for each advertiser who followed the planner in DIR, which learns from them.",
        ),
    ] = None,
    stages: Annotated[int, typer.Option(metavar="N", help="It can plan only so many.")] = 6,
    bidder: Annotated[
        Literal["pid", "uscb", "lp", "auto"], typer.Option(help="The low-level bidder to practise with.")
    ] = "pid",
    peak_anywhere: Annotated[
        bool, typer.Option("--peak-anywhere", help="Practise with the best time anywhere in the day.")
    ] = False,
    epochs: Annotated[int, typer.Option(metavar="N", help="Each meets 100 new simulated advertisers.")] = 100,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Train the policy of the abplanner planner. The default planner needs no training."""
    from bidwright.planning.abplanner import run

    if histories:
        planner = run.update_planner(out, histories, seed)
    else:
        planner = run.train_planner(
            out, stages=stages, bidder=bidder, peak_anywhere=peak_anywhere, epochs=epochs, seed=seed
        )
    curve = planner.learning_curve
    if json:
        options.print_json({"stages": planner.stages, "epochs": len(curve), "learning_curve": curve})
    else:
        print(
            f"In epoch {len(curve)}, the last round gained {curve[-1]:.1%} on the first.\n"
            f"Use it with `bidwright plan HISTORY --budget X --planner abplanner:policy={out}`."
        )
