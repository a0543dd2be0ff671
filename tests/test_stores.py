"""Logs, models and results in an S3-compatible server on loopback."""

import gzip
import json
import os

import boto3
import numpy as np
import polars as pl
import pytest
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.logs import read_log
from bidwright.logs.tables import find_files
from bidwright.output import replacing
from bidwright.planning.abplanner import AbPlanner
from bidwright.rl import Policy
from bidwright.rl.observation import FEATURES
from bidwright.rl.policy import first_weights
from tests.sharding import tiny_shards


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="ads")
        yield client
    server.stop()


def run(*arguments):
    return json.loads(
        CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout
    )


def test_policies_and_planners_are_kept_in_a_store_and_not_in_a_folder_of_its_name(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = first_weights(np.random.default_rng(0))

    Policy(weights, FEATURES, []).save("s3://ads/learned")
    AbPlanner({"log_deviation": np.zeros(6)}).save("s3://ads/learned")

    assert Policy.load("s3://ads/learned").weights.tolist() == weights.tolist()
    assert AbPlanner.load("s3://ads/learned").stages == 6
    assert not any(tmp_path.iterdir())


def test_every_command_reads_and_writes_objects(s3, tmp_path):
    def path_through(root):
        for day, name in (("2025-01-06", "raw/a.csv.gz"), ("2025-01-07", "raw/b.parquet")):
            run(
                "simulate",
                "--auctions=900",
                "--days=1",
                "--ctr=0.1",
                "--start",
                day,
                "--out",
                f"{root}/{name}",
            )
        run("convert", f"{root}/raw", "--out", f"{root}/log.parquet")
        plain = "--click-model=logistic", "--price-model=kaplan-meier"
        run("train", f"{root}/raw/a.csv.gz", "--out", f"{root}/model", *plain)
        run("predict", f"{root}/model", f"{root}/raw/*", "--out", f"{root}/scores.csv")
        replay = "--model", f"{root}/model", "--budget-share=1/8", "--strategy=auto"
        return (
            run("inspect", f"{root}/log.parquet")["clicks"],
            run("evaluate", f"{root}/model", f"{root}/log.parquet")["auc"],
            run("backtest", f"{root}/log.parquet", *replay)["strategies"][0]["spend"],
        )

    with tiny_shards(600, block_bytes=50_000):
        assert path_through("s3://ads/week 1") == pytest.approx(path_through(tmp_path))
    scores = s3.get_object(Bucket="ads", Key="week 1/scores.csv")["Body"].read()
    assert_frame_equal(pl.read_csv(scores), pl.read_csv(tmp_path / "scores.csv"))


def test_folders_and_globs_follow_the_rules_of_local_ones(s3):
    for key in ("d=1/part-10.csv", "d=1/part-2.csv", "d=2/part-1.csv", "_SUCCESS", ".staging/part-3.csv"):
        s3.put_object(Bucket="ads", Key=f"logs/{key}", Body=b"price\n1\n")

    def found(pattern):
        return [str(file).removeprefix("s3://ads/logs/") for file in find_files([f"s3://ads/logs{pattern}"])]

    assert found("") == found("/") == found("/d=*") == ["d=1/part-2.csv", "d=1/part-10.csv", "d=2/part-1.csv"]
    assert found("/**/part-?.csv") == ["d=1/part-2.csv", "d=2/part-1.csv"]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://ads/absent.csv", "No data files"),
        ("s3://absent/log.csv", "No data files|Cannot reach"),
        ("s3://ads/cut.csv.gz", "cut short"),
        ("s3://key:secret@ads/log.csv", "in the environment"),
        ("ftp://127.0.0.1/log.csv", "no object store"),
    ],
)
def test_a_bad_url_is_the_users_to_fix(s3, url, message):
    s3.put_object(Bucket="ads", Key="cut.csv.gz", Body=gzip.compress(b"price\n1\n" * 99)[:-9])
    with pytest.raises(InputError, match=message) as error:
        read_log(url)
    assert "secret" not in str(error.value)


def test_a_failed_job_leaves_no_object(s3):
    def fail():
        with replacing("s3://ads/failed/out.csv") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not s3.list_objects_v2(Bucket="ads", Prefix="failed")["KeyCount"]
