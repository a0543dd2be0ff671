"""Fills a native request's assets from a creative."""

from functools import lru_cache
from typing import Any

from bidwright.serve.config import NativeAd, Picture
from bidwright.serve.config.creatives import mime_of
from bidwright.serve.openrtb.native import Asset, Wanted, parse_native

_ICON, _LOGO = 1, 2
_SPONSOR, _DESCRIPTION, _ACTION = 1, 2, 12

_parsed = lru_cache(16)(parse_native)


def native_assets(creative: NativeAd, request: str) -> list[dict[str, Any]]:
    """Empty unless every required asset can be filled. Text is never cut to fit."""
    wanted = _parsed(request)
    assets = (wanted.native or wanted).assets
    filled = [(asset, _filled(creative, asset)) for asset in assets]
    if any(asset.required and not content for asset, content in filled):
        return []
    return [{"id": asset.id, **content} for asset, content in filled if content]


def native_reply(creative: NativeAd, request: str, click_url: str, trackers: list[str]) -> dict[str, Any]:
    reply = {"assets": native_assets(creative, request), "link": {"url": click_url}, "imptrackers": trackers}
    return {"native": reply} if _parsed(request).native else reply


def _filled(creative: NativeAd, asset: Asset) -> dict[str, Any] | None:
    if asset.title is not None:
        return {"title": {"text": creative.title}} if _is_short(creative.title, asset.title) else None
    if asset.data is not None:
        texts = {_SPONSOR: creative.sponsor, _DESCRIPTION: creative.description, _ACTION: creative.action}
        text = texts.get(asset.data.type, "")
        return {"data": {"value": text}} if _is_short(text, asset.data) else None
    if asset.img is not None:
        picture = creative.icon if asset.img.type in (_ICON, _LOGO) else creative.image
        if picture is not None and _is_sized(picture, asset.img):
            return {"img": {"url": picture.url, "w": picture.width, "h": picture.height}}
    return None


def _is_short(text: str, wanted: Wanted) -> bool:
    return 0 < len(text) <= (wanted.len or len(text))


def _is_sized(picture: Picture, wanted: Wanted) -> bool:
    """A width or height is exact, unless a minimum is given too."""
    return (
        (picture.width >= wanted.wmin if wanted.wmin else wanted.w in (0, picture.width))
        and (picture.height >= wanted.hmin if wanted.hmin else wanted.h in (0, picture.height))
        and (not wanted.mimes or mime_of(picture.url) in wanted.mimes)
    )
