"""`read_log`, with every check, beside a bare Polars read of the same file."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
from harness import best_seconds, data_folder, print_table

from bidwright.logs import read_log
from bidwright.market.simulation import simulate

# Polars is asked to parse times, since a log's times are of no use as text.
CSV = partial(pl.read_csv, try_parse_dates=True, infer_schema_length=10_000)


def files(folder: Path) -> Iterator[tuple[str, Path, Callable[[Path], pl.DataFrame]]]:
    data = data_folder()
    yield (
        "Campaign 2997's scores",
        data / "scored/2997.test.theta.txt",
        partial(pl.read_csv, separator=" ", has_header=False),
    )
    yield (
        "Campaign 2997's features, gzipped TSV",
        data / "2997/train.tsv.gz",
        partial(pl.read_csv, separator="\t", infer_schema_length=None),
    )
    yield (
        "season2-clicks, gzipped CSV",
        data / "season2-clicks/train.csv.gz",
        partial(CSV, infer_schema_length=None),
    )
    wide = simulate(2_000_000, days=7, seed=3)
    narrow = wide.select("time", "price", "floor", "click", pctr="true_pctr")
    for shape, frame in (("5 columns", narrow), (f"{wide.width} columns", wide)):
        frame.write_csv(folder / "log.csv")
        yield f"Simulated, {shape}, CSV", folder / "log.csv", CSV
        frame.write_parquet(folder / "log.parquet")
        yield f"Simulated, {shape}, Parquet", folder / "log.parquet", pl.read_parquet
    narrow.write_ndjson(folder / "log.jsonl")
    yield "Simulated, 5 columns, JSON Lines", folder / "log.jsonl", pl.read_ndjson


def rows(folder: Path) -> Iterator[list[str]]:
    for name, path, bare in files(folder):
        ours, theirs = best_seconds(partial(read_log, path), partial(bare, path), repeats=3)
        yield [
            name,
            f"{len(read_log(path)):,}",
            f"{1000 * ours:,.0f}",
            f"{1000 * theirs:,.0f}",
            f"{ours / theirs:.2f}",
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["File", "Rows", "`read_log`, ms", "Polars, ms", "Ratio"], rows(Path(scratch)))
