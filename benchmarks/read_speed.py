"""`read_log`, with every check, beside a bare Polars read of the same file."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
from harness import best_seconds, data_folder, print_table

from bidwright.logs import read_log
from bidwright.market.simulation import simulate


def files(folder: Path) -> Iterator[tuple[str, Path, Callable[[Path], pl.DataFrame]]]:
    """Polars has its defaults, and so leaves times as text. Real features it reads as text too."""
    data, as_text = data_folder(), partial(pl.read_csv, infer_schema=False)
    yield (
        "Campaign 2997's scores",
        data / "scored/2997.test.theta.txt",
        partial(pl.read_csv, separator=" ", has_header=False),
    )
    yield (
        "Campaign 2997's features, gzipped TSV",
        data / "2997/train.tsv.gz",
        partial(as_text, separator="\t"),
    )
    yield "season2-clicks, gzipped CSV", data / "season2-clicks/train.csv.gz", as_text
    wide = simulate(2_000_000, days=7, seed=3)
    narrow = wide.select("time", "price", "floor", "click", pctr="true_pctr")
    for shape, frame in (("5 columns", narrow), (f"{wide.width} columns", wide)):
        frame.write_csv(folder / "log.csv")
        yield f"Simulated, {shape}, CSV", folder / "log.csv", pl.read_csv
        frame.write_parquet(folder / "log.parquet")
        yield f"Simulated, {shape}, Parquet", folder / "log.parquet", pl.read_parquet
    narrow.write_ndjson(folder / "log.jsonl")
    yield "Simulated, 5 columns, JSON Lines", folder / "log.jsonl", pl.read_ndjson


def rows(folder: Path) -> Iterator[list[str]]:
    for name, path, bare in files(folder):
        peers = [bare, partial(bare, try_parse_dates=True)] if bare is pl.read_csv else [bare]
        ours, *theirs = best_seconds(*(partial(read, path) for read in (read_log, *peers)), repeats=3)
        ratios = [f"{ours / seconds:.1f}" for seconds in theirs]
        yield [name, f"{len(read_log(path)):,}", f"{1000 * ours:,.0f}", *ratios, *[""] * (2 - len(ratios))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["File", "Rows", "`read_log`, ms", "Times bare Polars", "Times Polars parsing dates"],
            rows(Path(scratch)),
        )
