"""Networks that map a request's embeddings to the logit of its hazard at each closed price level."""

from bidwright.prices.networks.cox import Cox
from bidwright.prices.networks.dlf import DLF
from bidwright.prices.networks.head import Head, Levels
from bidwright.prices.networks.log_normal import LogNormal
from bidwright.prices.networks.one_pass import OnePass

ARCHITECTURES: dict[str, type[Head]] = {"auto": OnePass, "dlf": DLF, "cox": Cox, "log-normal": LogNormal}

__all__ = ["ARCHITECTURES", "Head", "Levels"]
