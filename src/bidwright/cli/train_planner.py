from typing import Annotated, Literal

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def train_planner(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to save it in.")],
    histories: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HISTORY",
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
    """Train the policy of the abplanner planner. The default planner needs no training.

    $ bidwright train-planner --stages 6 --out models
    """
    from bidwright.practice import run

    if histories:
        planner = run.update_planner(out, histories, seed)
    else:
        planner = run.train_planner(
            out, stages=stages, bidder=bidder, peak_anywhere=peak_anywhere, epochs=epochs, seed=seed
        )
    curve = planner.learning_curve
    show(
        {"stages": planner.stages, "epochs": len(curve), "learning_curve": curve},
        f"In epoch {len(curve)}, the last round gained {curve[-1]:.1%} on the first.\n"
        f"Use it with `bidwright plan HISTORY --budget X --planner abplanner:policy={out}`.",
        json=json,
    )
