from typing import Annotated, Any, Literal

import typer

from bidwright.cli import names, options
from bidwright.cli.results import show
from bidwright.errors import InputError

_MONEY, _LEARNING, _MARKET = "Budget (repeat an option to compare budgets)", "Learning", "Market"
_TERMS = "The buyer's terms"


def backtest(
    logs: options.Logs,
    budget: Annotated[
        list[float] | None,
        typer.Option(
            metavar="X", help="Currency for the whole flight, or each episode.", rich_help_panel=_MONEY
        ),
    ] = None,
    budget_share: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="A share of the log's cost, such as 1/8.", rich_help_panel=_MONEY),
    ] = None,
    daily_budget: Annotated[
        list[float] | None, typer.Option(metavar="X", help="Currency for each day.", rich_help_panel=_MONEY)
    ] = None,
    budget_change: Annotated[
        list[str] | None,
        typer.Option(metavar="TIME=X", help="Set a new budget in mid-flight.", rich_help_panel=_TERMS),
    ] = None,
    pacing: Annotated[
        Literal["value", "even", "ahead", "asap"],
        typer.Option(help="Spend where it buys the most, or to a plan.", rich_help_panel=_TERMS),
    ] = "value",
    planner: Annotated[
        str | None,
        names.one_of(names.PLANNERS, "Plan each day's hours from earlier days", panel=_TERMS),
    ] = None,
    daypart: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHEN", help="Bid only then: 'mon-fri 9-17'. Repeatable.", rich_help_panel=_TERMS
        ),
    ] = None,
    max_bid: Annotated[
        float | None, typer.Option(metavar="CPM", help="The highest bid.", rich_help_panel=_TERMS)
    ] = None,
    max_cpc: Annotated[
        float | None,
        typer.Option(metavar="X", help="Cap the expected cost per click.", rich_help_panel=_TERMS),
    ] = None,
    max_cpa: Annotated[
        float | None,
        typer.Option(metavar="X", help="The same, with --goal conversion.", rich_help_panel=_TERMS),
    ] = None,
    strategy: Annotated[
        list[str] | None,
        names.one_of(
            names.STRATEGIES,
            "Repeatable",
            "Or your own, as FILE.py:NAME. Add settings as in linear:b0=10 or oaa:rule=pid. "
            "Default: auto, beside the next seven if they can run.",
        ),
    ] = None,
    train: Annotated[
        list[str] | None,
        typer.Option(metavar="LOG", help="Earlier auctions, or RLB's info.json.", rich_help_panel=_LEARNING),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", help="Saved models; they override a pctr column.", rich_help_panel=_LEARNING
        ),
    ] = None,
    click_model: Annotated[
        str,
        names.one_of(names.CLICK_MODELS, "The model to fit, if one is needed", panel=_LEARNING),
    ] = "auto",
    goal: Annotated[
        Literal["click", "conversion"],
        typer.Option(help="What to buy. A value column gives its worth.", rich_help_panel=_LEARNING),
    ] = "click",
    learn: Annotated[
        Literal["track", "thompson", "ucb"] | None,
        typer.Option(help="Follow drift from bought results, or explore as well.", rich_help_panel=_LEARNING),
    ] = None,
    history: Annotated[
        Literal["log", "own"],
        typer.Option(
            help="Users' histories: the log's earlier rows, or only what the strategy bought, as live.",
            rich_help_panel=_LEARNING,
        ),
    ] = "log",
    episode: Annotated[
        int | None,
        typer.Option(metavar="N", help="Renew the budget every N auctions.", rich_help_panel=_MARKET),
    ] = None,
    auction: Annotated[
        Literal["first", "second"] | None,
        typer.Option(help="Default: the log's auction_type, or second.", rich_help_panel=_MARKET),
    ] = None,
    ties: Annotated[
        Literal["win", "lose"], typer.Option(help="A bid equal to the price.", rich_help_panel=_MARKET)
    ] = "win",
    estimate_prices: Annotated[
        bool | None,
        typer.Option(
            help="Fill in lost auctions' prices from a model. Default: if --model or --train gives one.",
            rich_help_panel="Lost auctions",
        ),
    ] = None,
    notice_delay: Annotated[
        float, typer.Option(metavar="SECONDS", help="How late results come in.", rich_help_panel=_MARKET)
    ] = 0,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The flight's first day or moment.", rich_help_panel=_MARKET),
    ] = None,
    end: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Its last day, or the moment it ends.", rich_help_panel=_MARKET),
    ] = None,
    report: options.Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    per_campaign: Annotated[
        bool, typer.Option("--per-campaign", help="Backtest each campaign apart, with a budget of its own.")
    ] = False,
    seed: Annotated[
        list[int] | None,
        typer.Option(
            callback=options.seeds,
            metavar="N",
            help="Makes the run repeatable. Repeat it to run each. Default: 0.",
            rich_help_panel=options.RUNNING,
        ),
    ] = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Replay bidding strategies over a log and compare them with the best possible.

    $ bidwright backtest auctions.csv --budget 500 --report report.html
    $ bidwright backtest today.csv --train week.csv --budget-share 1/8
    """
    seeds = seed or [0]
    swept = per_campaign or len(seeds) > 1
    if swept and report:
        raise InputError("--report shows one backtest. Leave out --per-campaign, and give one --seed.")

    from bidwright.backtest import Sweep, backtest, sweep
    from bidwright.report.backtest_terminal import print_backtest
    from bidwright.report.sweep import print_sweep

    settings: dict[str, Any] = dict(  # noqa: C408 (these are keyword arguments)
        budget=budget,
        budget_share=budget_share,
        daily_budget=daily_budget,
        budget_changes=options.pairs(budget_change, "--budget-change", "2013-06-12T12:00=500", float),
        episode=episode,
        pacing=pacing,
        planner=planner,
        dayparts=daypart,
        max_bid=max_bid,
        max_cpc=max_cpc,
        max_cpa=max_cpa,
        strategies=strategy,
        train=train or None,
        model=model,
        click_model=click_model,
        goal=goal,
        learn=learn,
        history=history,
        estimate_prices=estimate_prices,
        auction=auction,
        notice_delay=notice_delay,
        ties=ties,
        start=start,
        end=end,
        reading=options.read_options(columns, ignore, timezone),
    )
    with options.workers(cluster) as executor:
        result = (
            sweep(logs, per_campaign=per_campaign, seeds=seeds, executor=executor, **settings)
            if swept
            else backtest(logs, seed=seeds[0], executor=executor, **settings)
        )
    if isinstance(result, Sweep):
        show(result, print_sweep, json=json)
    else:
        show(result, print_backtest, json=json, report=report)
