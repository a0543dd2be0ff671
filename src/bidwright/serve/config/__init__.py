"""A bidder's TOML file. The classes' fields are its keys, which docs/bidder-config.md describes."""

from bidwright.serve.config.campaign import Campaign, FrequencyCap, Targeting
from bidwright.serve.config.creatives import AudioAd, BannerAd, Creative, NativeAd, Picture, VideoAd
from bidwright.serve.config.load import load_config
from bidwright.serve.config.settings import Config, Exchange, Server

__all__ = [
    "AudioAd",
    "BannerAd",
    "Campaign",
    "Config",
    "Creative",
    "Exchange",
    "FrequencyCap",
    "NativeAd",
    "Picture",
    "Server",
    "Targeting",
    "VideoAd",
    "load_config",
]
