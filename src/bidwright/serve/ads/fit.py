"""Whether a creative obeys an impression's banner, video, audio or native object."""

from typing import NamedTuple, Self

from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.native import native_assets
from bidwright.serve.config import AudioAd, BannerAd, NativeAd
from bidwright.serve.config.creatives import mime_of
from bidwright.serve.openrtb.request import Banner, Format, Media, Native, Stream

VAST_VERSIONS = {3: "3.0", 2: "2.0", 13: "4.2", 11: "4.1", 7: "4.0"}
"""By OpenRTB's protocol number, in order of preference."""
_XHTML_BANNER, _JAVASCRIPT, _IFRAME = 2, 3, 4
_OVERLAY = 2


class Shape(NamedTuple):
    """All that decides whether a creative fits. Many share one, which is then judged once for all."""

    attributes: frozenset[int]
    apis: frozenset[int]
    mime: str = ""
    size: tuple[int, int] = (0, 0)
    banner_types: frozenset[int] = frozenset()
    seconds: int = 0
    bitrate: int | None = None
    native: NativeAd | None = None

    @classmethod
    def of(cls, ad: Ad) -> Self:
        shape = cls(frozenset(ad.creative.attributes), frozenset(ad.creative.apis))
        match ad.creative:
            case BannerAd(image=image, html=html):
                html = (html or "").lower()
                types = {
                    _JAVASCRIPT if "<script" in html else _XHTML_BANNER,
                    *[_IFRAME] * ("<iframe" in html),
                }
                mime = mime_of(image) if image else "text/html"
                return shape._replace(mime=mime, size=(ad.width, ad.height), banner_types=frozenset(types))
            case AudioAd(url=url, mime=mime, seconds=seconds, bitrate=bitrate):
                return shape._replace(mime=(mime or mime_of(url)).lower(), seconds=seconds, bitrate=bitrate)
            case native:
                return shape._replace(native=native)

    def fits(self, media: Media) -> bool:
        if not self.attributes.isdisjoint(media.battr) or not self.apis.issubset(media.api):
            return False
        if isinstance(media, Banner):
            return self._fits_banner(media)
        if isinstance(media, Stream):
            return self._fits_stream(media)
        return bool(isinstance(media, Native) and self.native and native_assets(self.native, media.request))

    def _fits_banner(self, banner: Banner) -> bool:
        return (
            any(map(self._has_size, banner.format or [Format(banner.w, banner.h)]))
            and self.banner_types.isdisjoint(banner.btype)
            and (not banner.mimes or self._is_listed(banner))
        )

    def _has_size(self, size: Format) -> bool:
        if size.w or size.h or not size.wratio:
            return self.size == (size.w, size.h)
        width, height = self.size
        return width * size.hratio == height * size.wratio and width >= size.wmin

    def _fits_stream(self, stream: Stream) -> bool:
        seconds, bitrate = self.seconds, self.bitrate
        return (
            self._is_listed(stream)
            and stream.minduration <= seconds <= (stream.maxduration or seconds)
            and seconds in (stream.rqddurs or (seconds,))
            and (bitrate is None or stream.minbitrate <= bitrate <= (stream.maxbitrate or bitrate))
            and stream.linearity != _OVERLAY
            and protocol_for(stream) > 0
        )

    def _is_listed(self, media: Media) -> bool:
        return self.mime in (mime.lower().replace("image/jpg", "image/jpeg") for mime in media.mimes)


def protocol_for(stream: Stream) -> int:
    """0 if the player takes no VAST that is written here."""
    offered = stream.protocols or ((stream.protocol,) if stream.protocol else VAST_VERSIONS)
    return next((protocol for protocol in VAST_VERSIONS if protocol in offered), 0)
