"""One creative of one campaign."""

from dataclasses import dataclass

from bidwright.serve.config import AudioAd, BannerAd, Campaign, Config, Creative, NativeAd, VideoAd

_MEDIA = {BannerAd: ("banner", 1), VideoAd: ("video", 2), AudioAd: ("audio", 3), NativeAd: ("native", 4)}


@dataclass(frozen=True, slots=True)
class Ad:
    number: int
    """Its bit in a set of ads."""
    slot: int
    """Its campaign's place in the config."""
    campaign_id: str
    campaign: Campaign
    creative_id: str
    creative: Creative
    media: str
    """The impression's field that offers it a place."""
    mtype: int
    width: int
    height: int

    @property
    def landing(self) -> str:
        return self.creative.landing or self.campaign.landing


def ads_of(config: Config) -> list[Ad]:
    ads: list[Ad] = []
    for slot, (campaign_id, campaign) in enumerate(config.campaigns.items()):
        for creative_id, creative in campaign.creatives.items():
            sized = (creative.image or creative.icon) if isinstance(creative, NativeAd) else creative
            size = getattr(sized, "width", 0), getattr(sized, "height", 0)
            ads.append(
                Ad(
                    len(ads),
                    slot,
                    campaign_id,
                    campaign,
                    creative_id,
                    creative,
                    *_MEDIA[type(creative)],
                    *size,
                )
            )
    return ads
