"""An ad's markup, with places for the addresses that each bid fills in.

It is made from the config alone. Of a request, only the numbers of native assets reach it.
"""

from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec
from markupsafe import Markup

from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.fit import VAST_VERSIONS, protocol_for
from bidwright.serve.ads.native import native_reply
from bidwright.serve.config import AudioAd, BannerAd, NativeAd, VideoAd
from bidwright.serve.config.creatives import mime_of
from bidwright.serve.openrtb.request import Media, Native, Stream

CLICK_URL, BILL_URL = "{click_url}", "{bill_url}"

_IMAGE = Markup(
    '<a href="{click}" target="_blank" rel="noopener">'
    '<img src="{image}" width="{width}" height="{height}" alt="{domain}" style="display:block;border:0"></a>'
)
_PIXEL = f'<img src="{BILL_URL}" width="1" height="1" alt="" style="position:absolute">'


def markup_of(ad: Ad, media: Media | None, *, bills: bool) -> str:
    """`bills` adds an impression tracker that is the bill. VAST always has one. A banner needs no `media`."""
    match ad.creative, media:
        case BannerAd(image=image, html=html), _:
            sizes = {"width": ad.width, "height": ad.height}
            shown = html or str(
                _IMAGE.format(click=CLICK_URL, image=image, domain=ad.campaign.domain, **sizes)
            )
            return shown + _PIXEL * bills
        case AudioAd() as clip, Stream() as stream:
            return _vast(ad, clip, VAST_VERSIONS[protocol_for(stream)])
        case NativeAd() as native, Native(request=request):
            return msgspec.json.encode(native_reply(native, request, CLICK_URL, [BILL_URL] * bills)).decode()
    raise ValueError(f"A {ad.media} does not fit {media}.")


def is_secure(ad: Ad) -> bool:
    """Whether showing it loads nothing over plain HTTP. Its landing page is not loaded by that."""
    return b"http://" not in msgspec.json.encode(msgspec.structs.replace(ad.creative, landing=None)).lower()


def _vast(ad: Ad, clip: AudioAd, version: str) -> str:
    root = Element("VAST", version=version)
    inline = SubElement(SubElement(root, "Ad", id=ad.campaign_id), "InLine")
    SubElement(inline, "AdSystem").text = "Bidwright"
    if version >= "4.1":
        SubElement(inline, "AdServingId").text = f"{ad.campaign_id}-{ad.creative_id}"
    SubElement(inline, "AdTitle").text = ad.creative_id
    SubElement(inline, "Impression").text = BILL_URL
    creative = SubElement(SubElement(inline, "Creatives"), "Creative", id=ad.creative_id)
    if version >= "4.0":
        SubElement(creative, "UniversalAdId", idRegistry="unknown").text = "unknown"
    linear = SubElement(creative, "Linear")
    minutes, seconds = divmod(clip.seconds, 60)
    SubElement(linear, "Duration").text = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    SubElement(SubElement(linear, "VideoClicks"), "ClickThrough").text = CLICK_URL
    file = {"delivery": "progressive", "type": clip.mime or mime_of(clip.url)}
    file |= {"width": str(ad.width), "height": str(ad.height)}
    if clip.bitrate:
        file["bitrate"] = str(clip.bitrate)
    SubElement(SubElement(linear, "MediaFiles"), "MediaFile", file).text = clip.url
    if not isinstance(clip, VideoAd) and version >= "4.1":
        root[0].set("adType", "audio")
    return tostring(root, encoding="unicode")
