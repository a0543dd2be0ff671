"""What each named click model is made of, before it is trained."""

import polars as pl

from bidwright.clicks.calibration import Calibration
from bidwright.clicks.interactions import Interactions, NetworkSettings
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.model import ClickModel
from bidwright.clicks.sampling import Sample
from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.layout import Layout
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ShardedLog, distinct

CLICK_MODELS = ("auto", "logistic", "fm", "ffm", "deepfm", "transformer-fm")

_MIN_CLICKS_FOR_INTERACTIONS = 300
_MIN_RETURNING_SHARE = 0.05


def check_name(name: str) -> None:
    if name not in CLICK_MODELS:
        raise InputError(f"There is no click model named {name!r}. Choose from {', '.join(CLICK_MODELS)}.")


def untrained(
    name: str,
    encoder: Encoder,
    log: ShardedLog,
    sample: Sample,
    sampled: AuctionLog,
    settings: NetworkSettings,
) -> ClickModel:
    linear, architecture = [Logistic.untrained(encoder)], None if name in ("auto", "logistic") else name
    if name == "auto" and sample.labels.sum() >= _MIN_CLICKS_FOR_INTERACTIONS:
        if log.has("campaign") and sampled.frame["campaign"].n_unique() > 1:
            linear.append(Logistic.untrained(encoder, crossed_slot=encoder.slot_of("campaign")))
        architecture = _promising_architecture(encoder, log)
    interactions = Interactions(architecture, Layout.of(encoder), settings) if architecture else None
    # The linear parts are averaged, and a network adds to that average.
    slopes = (1 / len(linear),) * len(linear) + (1.0,) * bool(interactions)
    return ClickModel(name, encoder, tuple(linear), interactions, Calibration(sample.base_logit, slopes))


def _promising_architecture(encoder: Encoder, log: ShardedLog) -> str | None:
    if log.has("user"):
        returning = log.count(pl.col("user").is_not_null()) - len(distinct(log.select("user"), "user"))
        if returning >= _MIN_RETURNING_SHARE * len(log):
            return "transformer-fm"
    return "fm" if len(encoder.fields) > 1 else None
