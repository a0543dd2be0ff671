"""The whole file, and the sections that say where the bidder listens and to whom."""

from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, field

from bidwright.errors import InputError
from bidwright.learning.exploration import Learning
from bidwright.market.market import AuctionType
from bidwright.serve.config.campaign import Campaign
from bidwright.serve.config.values import Currency, Name, Section, Texts
from bidwright.serve.ledger import LONGEST_EXPIRY_S

MAX_CAMPAIGNS = 20_000

Origin = Annotated[
    str,
    Meta(
        pattern=r"^https?://[\w.:\[\]-]+(/[\w./-]*)?\Z", description="an address such as https://bid.example"
    ),
]
Expiry = Annotated[int, Meta(ge=1, le=LONGEST_EXPIRY_S)]
Milliseconds = Annotated[float, Meta(ge=0, le=60_000)]


class Server(Section, frozen=True, kw_only=True):
    """Changes here take a restart."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] = 8080
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    url: Origin | None = None
    store: str = "ledger.sqlite"
    log: str = "bids"
    certificate: str | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        if self.host != "localhost" and ip_address(self.host).is_unspecified and self.url is None:
            raise ValueError(f"With host = {self.host!r}, give the `url` at which exchanges reach the bidder")
        if (self.certificate is None) != (self.key is None):
            raise ValueError("Give both `certificate` and `key`, or neither")

    @property
    def local_url(self) -> str:
        host = (
            self.host if self.host == "localhost" or not ip_address(self.host).is_unspecified else "127.0.0.1"
        )
        return f"http{'s' * bool(self.key)}://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def public_url(self) -> str:
        return (self.url or self.local_url).rstrip("/")

    @property
    def is_exposed(self) -> bool:
        """Whether other machines may reach it, directly or through a proxy."""
        return not (is_loopback(self.host) and is_loopback(urlsplit(self.public_url).hostname or ""))


class Exchange(Section, frozen=True, kw_only=True):
    auction: AuctionType | None = None
    bill_on: Literal["burl", "nurl", "impression"] = "burl"
    seat: str = ""
    currency: Currency = "USD"
    network_ms: Milliseconds = 10
    default_tmax_ms: Milliseconds = 200
    expiry_s: Expiry = 60
    app_expiry_s: Expiry = 300
    origins: Texts = ()
    encryption_key_env: str | None = None
    integrity_key_env: str | None = None

    def __post_init__(self) -> None:
        if (self.encryption_key_env is None) != (self.integrity_key_env is None):
            raise ValueError("Give both `encryption_key_env` and `integrity_key_env`, or neither")


class Config(Section, frozen=True, kw_only=True):
    exchanges: Annotated[dict[Name, Exchange], Meta(min_length=1)]
    campaigns: Annotated[dict[Name, Campaign], Meta(min_length=1, max_length=MAX_CAMPAIGNS)]
    server: Server = Server()
    currency: Currency = "USD"
    rates: dict[Currency, Annotated[float, Meta(ge=1e-9, le=1e9)]] = field(default_factory=dict)
    timezone: str = "UTC"
    model: str | None = None
    train: str | None = None
    learn: Learning | Literal["off"] = "track"
    audiences: str | None = None
    features: dict[str, str] = field(default_factory=dict)

    def exchange_named(self, name: str | None) -> str:
        """The name, checked; or with none, the first exchange's."""
        if name and name not in self.exchanges:
            raise InputError(f"There is no exchange `{name}`. The config has {', '.join(self.exchanges)}.")
        return name or next(iter(self.exchanges))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
