"""What a campaign can show."""

import mimetypes
from urllib.parse import urlsplit

from bidwright.serve.config.values import Count, Link, Section


class _Creative(Section, frozen=True, kw_only=True, tag_field="type"):
    landing: Link | None = None
    attributes: tuple[int, ...] = ()
    apis: tuple[int, ...] = ()
    language: str = ""


class BannerAd(_Creative, frozen=True, kw_only=True, tag="banner"):
    width: Count
    height: Count
    image: Link | None = None
    html: str | None = None

    def __post_init__(self) -> None:
        if (self.image is None) == (self.html is None):
            raise ValueError("Give either `image` or `html`")


class AudioAd(_Creative, frozen=True, kw_only=True, tag="audio"):
    url: Link
    seconds: Count
    mime: str = ""
    bitrate: Count | None = None

    def __post_init__(self) -> None:
        if not (self.mime or mime_of(self.url)):
            raise ValueError("Give `mime`, since `url` does not show the file's type")


class VideoAd(AudioAd, frozen=True, kw_only=True, tag="video"):
    width: Count
    height: Count


class Picture(Section, frozen=True, kw_only=True):
    url: Link
    width: Count
    height: Count


class NativeAd(_Creative, frozen=True, kw_only=True, tag="native"):
    title: str
    description: str = ""
    sponsor: str = ""
    action: str = ""
    image: Picture | None = None
    icon: Picture | None = None


Creative = BannerAd | VideoAd | AudioAd | NativeAd


def mime_of(url: str) -> str:
    return mimetypes.guess_type(urlsplit(url).path)[0] or ""
