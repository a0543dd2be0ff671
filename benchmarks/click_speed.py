"""Click models' speed beside DeepCTR-Torch and Vowpal Wabbit. Needs the `bench` extra.

An optional argument scales every size: 0.01 checks that the script runs.
"""

import subprocess
import sys
import tempfile
import types
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import Process, best_seconds, print_table, run_command

from bidwright.clicks.interactions import Interactions, NetworkSettings
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.metrics import auc
from bidwright.features.encoder import Encoder
from bidwright.features.history import LENGTH, History
from bidwright.features.inputs import Inputs
from bidwright.features.layout import Layout
from bidwright.learning.examples import Examples
from bidwright.logs import read_log
from bidwright.market.simulation import simulate
from bidwright.models import predict

FIELDS, VALUES, EMBEDDING, BATCH, PASSES = 20, 10_000, 16, 1024, 4


def deepctr_deepfm(names: list[str]) -> Any:
    # The package's `utils` module does one thing: on import, it asks the network for a newer version.
    sys.modules["deepctr_torch.utils"] = types.SimpleNamespace(check_version=lambda _: None)
    from deepctr_torch.inputs import SparseFeat
    from deepctr_torch.models import DeepFM

    columns = [SparseFeat(name, VALUES, EMBEDDING) for name in names]
    model = DeepFM(columns, columns, device="cpu")
    model.compile("adam", "binary_crossentropy")
    return model


def networks(rows: int) -> Iterator[list[str]]:
    """Both start from encoded rows. Transformer-FM also gets a full history with every row."""
    rng = np.random.default_rng(0)
    names = ["campaign", "domain", *(f"field{number}" for number in range(FIELDS - 2))]
    columns = {name: rng.integers(VALUES, size=rows) for name in names}
    labels = (rng.random(rows) < 0.05).astype(np.float64)

    # As words: a column of numbers would become two fields, a category and a bin.
    log = read_log(pl.DataFrame(columns).select(pl.all().cast(pl.String).str.pad_start(6, "v")))
    encoder = Encoder.fit(log)
    assert len(encoder.fields) == FIELDS
    ids, layout = encoder.encode(log), Layout.of(encoder)
    history = History(
        ages=rng.exponential(3600, (rows, LENGTH)).astype(np.float32),
        context=ids[:, layout.context_slots][rng.integers(rows, size=(rows, LENGTH))],
        counts=np.full((rows, 2), LENGTH, dtype=np.int32),
    )
    examples = Examples(Inputs(ids, history), labels, np.ones(rows), np.full(rows, -3.0))
    settings = NetworkSettings(embedding_size=EMBEDDING, batch_size=BATCH)
    plan = Interactions("transformer-fm", layout, settings, epochs=PASSES)
    peer = deepctr_deepfm(names)

    def train_linear() -> Logistic:
        return Logistic.untrained(encoder).fit(encoder, examples)

    def train_network() -> Interactions:
        return plan.refit(plan, encoder, examples, seed=0)

    def train_peer() -> None:
        with redirect_stdout(StringIO()):
            peer.fit(dict(columns), labels, batch_size=BATCH, epochs=PASSES, verbose=0)

    def row(task: str, count: int, ours: float, theirs: float) -> list[str]:
        return [task, f"{count / ours:,.0f}", f"{count / theirs:,.0f}", f"{theirs / ours:.1f}"]

    linear_s, network_s, peer_s = best_seconds(train_linear, train_network, train_peer, repeats=2)
    yield row("Training, a pass of the network", rows * PASSES, network_s, peer_s)
    yield row(f"Training, {PASSES} passes and the linear part", rows * PASSES, linear_s + network_s, peer_s)
    linear, network = train_linear(), train_network()
    seconds = best_seconds(
        lambda: linear.scores(examples.inputs) + network.scores(examples.inputs),
        lambda: peer.predict(dict(columns), batch_size=BATCH),
    )
    yield row("Predicting", rows, *seconds)


def prepared(log: pl.DataFrame) -> pl.DataFrame:
    """The label and the features alone, with the time and user agent turned into codes for Vowpal Wabbit."""
    return (
        log.select("click", "campaign", "floor", *read_log(log.head()).features, "time")
        .with_columns(
            pl.col("useragent").cast(pl.Categorical).to_physical(),
            hour=pl.col("time").dt.hour(),
            weekday=pl.col("time").dt.weekday(),
        )
        .drop("time")
    )


def write_for_wabbit(frame: pl.DataFrame, path: Path) -> None:
    single = frame.drop("click", "usertag").columns
    line = pl.concat_str(
        pl.when(pl.col("click") == 1).then(pl.lit("1 |")).otherwise(pl.lit("-1 |")),
        *(f"{number}_" + pl.col(name).cast(pl.String) for number, name in enumerate(single)),
        pl.col("usertag").cast(pl.String).str.replace_all(",", " "),
        separator=" ",
        ignore_nulls=True,
    )
    frame.select(line).write_csv(path, include_header=False, quote_style="never")


def wabbit(arguments: str) -> None:
    program = "import sys, vowpalwabbit; vowpalwabbit.Workspace(arg_list=sys.argv[1:]).finish()"
    subprocess.run([sys.executable, "-c", program, "--quiet", *arguments.split()], check=True)


def files(rows: int, folder: Path) -> Iterator[list[str]]:
    """Whole processes, from a text file of a simulated week to a saved model. AUC is on the next day."""
    log = simulate(rows * 8 // 7, days=8)
    fields = prepared(log)
    log[:rows].write_csv(folder / "log.csv")
    fields[:rows].write_csv(folder / "fields.csv")
    write_for_wabbit(fields[:rows], folder / "fields.vw")
    write_for_wabbit(fields[rows:], folder / "next.vw")
    labels = log["click"][rows:].cast(pl.Float64).to_numpy()

    def quality(scores: np.ndarray) -> str:
        area, error = auc(scores, labels, np.ones(len(labels)))
        return f"{area:.3f} ± {error:.3f}"

    def train(name: str, file: str) -> Process:
        return run_command("train", folder / file, "--out", folder / "model", "--click-model", name)

    def trained_quality(frame: pl.DataFrame) -> str:
        return quality(predict(folder / "model", frame)["pctr"][rows:].to_numpy())

    wabbit_s, logistic_s = best_seconds(
        lambda: wabbit(f"-d {folder}/fields.vw -f {folder}/vw --loss_function logistic -b 22"),
        lambda: train("logistic", "fields.csv"),
        repeats=2,
    )
    wabbit(f"-d {folder}/next.vw -i {folder}/vw -t -p {folder}/vw.txt")
    yield ["Vowpal Wabbit, one pass, untuned", f"{wabbit_s:.1f}", "", quality(np.loadtxt(folder / "vw.txt"))]
    yield ["`logistic`, the same fields", f"{logistic_s:.1f}", "", trained_quality(fields)]
    for name in ("logistic", "auto"):
        seconds, gigabytes = train(name, "log.csv")
        yield [f"`{name}`, the whole log", f"{seconds:.1f}", f"{gigabytes:.1f}", trained_quality(log)]


if __name__ == "__main__":
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["From file", "Seconds", "Peak GB", "AUC"], files(int(3_000_000 * scale), Path(scratch)))
    print_table(
        ["Rows a second", "Transformer-FM", "DeepCTR-Torch DeepFM", "Ratio"], networks(int(200_000 * scale))
    )
