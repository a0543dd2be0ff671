"""How long the default policy takes to train, as a whole process, and how fast it then bids."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import best_seconds, print_table, run_command
from rl_quality import FIRST_WORLD, history_and_new_day

from bidwright.bidding import Briefing
from bidwright.market.market import Market
from bidwright.market.replay import replay
from bidwright.money import cpm_to_nanos, to_nanos
from bidwright.rl import Rl

if __name__ == "__main__":
    history, day = history_and_new_day(FIRST_WORLD)
    with TemporaryDirectory() as folder:
        log = Path(folder) / "history.parquet"
        history.write_parquet(log)
        run_command("train-policy", log, "--out", folder, "--iterations", 1)  # Fills the kernels' cache.
        training = run_command("train-policy", log, "--out", folder)
        strategy = Rl(folder)
    market = Market.of(pctr=day["pctr"], price_nanos=cpm_to_nanos(day["price"]))
    budget = day["price"].sum() / 1000 / 8
    (seconds,) = best_seconds(lambda: replay(market, strategy.start(Briefing(budget)), to_nanos(budget)))
    print_table(
        ["Job", "Measured"],
        [
            ["`train-policy`", f"{training.seconds:.0f} s, {training.peak_gigabytes:.1f} GB"],
            ["Replay of `rl`", f"{len(day) / seconds / 1e6:.0f} M auctions/s"],
        ],
    )
