"""Who the users are: what a request shows of them, and what it hides."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bidwright.market.simulation.draws import RANK, Floats, Ints, labels, pick, standardised, zipf

_WINDOWS = "Mozilla/5.0 (Windows NT 6.1) "
_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/27.0.1453.94 "
_IOS = "like Mac OS X) AppleWebKit/536.26 (KHTML, like Gecko) Version/6.0 Mobile/10B329 Safari/8536.25"
# The browsers of 2013, with each one's share of users and its effect on clicks. Touch screens click more.
_BROWSERS = [
    (f"{_WINDOWS}{_CHROME}Safari/537.36", 14, -0.1),
    (f"Mozilla/5.0 (Windows NT 5.1) {_CHROME}Safari/537.36", 18, 0.0),
    ("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1; SV1)", 14, 0.1),
    ("Mozilla/4.0 (compatible; MSIE 7.0; Windows NT 5.1)", 18, 0.1),
    ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; Trident/4.0)", 23, 0.0),
    ("Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0)", 6, -0.1),
    ("Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.2; Trident/6.0)", 3, -0.2),
    ("Mozilla/5.0 (Windows NT 6.1; rv:21.0) Gecko/20100101 Firefox/21.0", 1, -0.4),
    (f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_8_3) {_CHROME}Safari/537.36", 0.5, -0.3),
    (f"Mozilla/5.0 (iPad; CPU OS 6_1_3 {_IOS}", 1.4, 1.2),
    (f"Mozilla/5.0 (iPhone; CPU iPhone OS 6_1_3 {_IOS}", 0.4, 1.4),
    (f"Mozilla/5.0 (Linux; Android 4.2.2; Nexus 4) {_CHROME}Mobile Safari/537.36", 0.7, 1.5),
]

_REGIONS = 35
_CITIES_A_REGION = 11
_TAGS = 45
_FIRST_TAG = 10_001
_UNTAGGED_SHARE = 0.11

# A user's traits are look-ups by the user's number, so that any population takes the same memory. The two
# lengths share no factor: users who look the same in a log still differ in what it hides.
_PROFILES = 2**15
_QUIRKS = 65_521


@dataclass(frozen=True)
class Users:
    """Arrays with one entry per profile, but for the two quirks."""

    features: pl.DataFrame
    appeal: Floats
    """The effect of place, browser and tags on clicks, with mean 0 and deviation 1."""
    vector: Floats
    """Shape (profiles, RANK): the user's side of the interactions with sites and campaigns."""
    intent: Floats
    """The effect of tags on conversions and lifetime value, with mean 0 and deviation 1."""
    click_quirk: Floats
    value_quirk: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        region = pick(rng, zipf(_REGIONS, 1.2, offset=4), _PROFILES)
        city = region * _CITIES_A_REGION + pick(rng, zipf(_CITIES_A_REGION, 1.0), _PROFILES)
        agents, browser_shares, browser_appeal = zip(*_BROWSERS, strict=True)
        browser = pick(rng, browser_shares, _PROFILES)
        tagged = _draw_tags(rng)
        appeal = (
            rng.normal(0, 0.12, _REGIONS)[region]
            + rng.normal(0, 0.08, _REGIONS * _CITIES_A_REGION)[city]
            + np.array(browser_appeal)[browser]
            + 0.55 * standardised(tagged @ rng.laplace(size=_TAGS))
        )
        features = {
            "region": labels(region + 1),
            "city": labels(city + 1),
            "useragent": labels(agents).gather(browser),
            "usertag": _tag_lists(tagged),
        }
        return cls(
            features=pl.DataFrame(features),
            appeal=standardised(appeal),
            vector=standardised(tagged @ rng.normal(size=(_TAGS, RANK))).astype(np.float32),
            intent=standardised(tagged @ rng.normal(size=_TAGS)),
            click_quirk=rng.normal(size=_QUIRKS),
            value_quirk=rng.normal(size=_QUIRKS),
        )

    @staticmethod
    def profile(user: Ints) -> Ints:
        return user % _PROFILES

    def hidden_appeal(self, user: Ints) -> Floats:
        """How much more each user clicks than others with the same profile: standard normal."""
        return self.click_quirk[user % _QUIRKS]

    def lifetime_value(self, user: Ints) -> Floats:
        """About log-normal with mean 1. Tags explain half of its logarithm's variance."""
        deviation = 0.6
        spread = deviation * (self.intent[self.profile(user)] + self.value_quirk[user % _QUIRKS])
        return np.exp(spread - deviation**2).round(4)


def _draw_tags(rng: np.random.Generator) -> Floats:
    """Shape (profiles, tags), 1 where the profile has the tag. Some users are far better known than most."""
    known = rng.gamma(3, 1 / 3, _PROFILES) * (rng.random(_PROFILES) > _UNTAGGED_SHARE)
    expected = np.outer(known, 6.5 * zipf(_TAGS, 1.1, offset=1))
    return (rng.standard_exponential(expected.shape) < expected).astype(np.float64)


def _tag_lists(tagged: Floats) -> pl.Series:
    table = pl.DataFrame(tagged > 0, schema=[str(_FIRST_TAG + tag) for tag in range(_TAGS)], orient="row")
    present = [pl.when(tag).then(pl.lit(tag)) for tag in table.columns]
    joined = table.select(pl.concat_str(present, separator=",", ignore_nulls=True)).to_series()
    return labels(joined.replace("", None))
