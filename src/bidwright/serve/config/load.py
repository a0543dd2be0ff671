"""Reads a config, checks what spans its sections, and fills in what campaigns inherit."""

import tomllib
from os import PathLike
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from bidwright.errors import InputError
from bidwright.serve.config.campaign import Campaign
from bidwright.serve.config.mistakes import first_mistake
from bidwright.serve.config.settings import Config


def load_config(path: str | PathLike[str], *, port: int | None = None) -> Config:
    """Paths in the result are absolute. In the file, they start from its folder."""
    try:
        written = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        config = msgspec.convert(written, Config)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except msgspec.ValidationError:
        raise InputError(f"{path}: {first_mistake(written, Config)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    if mistake := _clash(config):
        raise InputError(f"{path}: {mistake}")

    folder, server = Path(path).absolute().parent, config.server
    located = {key: _located(folder, getattr(server, key)) for key in ("store", "log", "certificate", "key")}
    return replace(
        config,
        server=replace(server, port=port or server.port, **located),
        audiences=_located(folder, config.audiences),
        campaigns={name: _completed(each, config, folder) for name, each in config.campaigns.items()},
    )


def _clash(config: Config) -> str | None:
    if config.rates.get(config.currency, 1) != 1:
        return f"`rates` gives {config.currency} a rate, but budgets are in it. Remove that rate."
    for name, campaign in config.campaigns.items():
        if unknown := set(campaign.targeting.exchanges) - config.exchanges.keys():
            return f"Campaign `{name}` targets the exchange `{min(unknown)}`, which has no section."
        if campaign.targeting.assigned and config.audiences is None:
            return f"Campaign `{name}` targets its assigned users. Set `audiences` to the output of `assign`."
    return None


def _completed(campaign: Campaign, config: Config, folder: Path) -> Campaign:
    """A campaign's own `model` or `train`, even an empty one, replaces the file's."""
    strategy, model, train = campaign.strategy, campaign.model, campaign.train
    if ".py:" in strategy and strategy.partition(".py:")[0].count("=") == 0:
        strategy = str(folder / strategy)
    auctions = {config.exchanges[name].auction for name in campaign.targeting.exchanges or config.exchanges}
    return replace(
        campaign,
        auction=campaign.auction or (auctions.pop() if len(auctions) == 1 else None),
        domain=(campaign.domain or urlsplit(campaign.landing).hostname or "").lower().removeprefix("www."),
        timezone=campaign.timezone or config.timezone,
        strategy=strategy,
        model=_located(folder, config.model if model is None else model),
        train=_located(folder, config.train if train is None else train),
        planner_history=_located(folder, campaign.planner_history),
    )


def _located(folder: Path, place: str | None) -> str | None:
    return place or None if not place or "://" in place else str(folder / Path(place).expanduser())
