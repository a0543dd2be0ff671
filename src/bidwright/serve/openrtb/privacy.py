"""Whether a request's user may be recognised."""

import base64
from functools import lru_cache

from bidwright.serve.openrtb.request import BidRequest

_TCF_VERSION = 2
_PURPOSES_START, _PURPOSES_END = 152, 176
"""In bits, from the start of a consent string."""
_PURPOSES_NEEDED = (1, 3, 4)
"""To store information on a device, to build a profile for advertising, and to choose ads by one."""


def may_identify(request: BidRequest) -> bool:
    device, laws = request.device, request.regs
    if device.dnt or device.lmt or (device.ifa and not device.ifa.strip("0-")):
        return False
    if laws is None:
        return True
    if laws.coppa or laws.ext.coppa or (laws.us_privacy or laws.ext.us_privacy)[2:3] in ("Y", "y"):
        return False
    return not (laws.gdpr or laws.ext.gdpr) or _consents(
        (request.user.consent or request.user.ext.consent)[:32]
    )


@lru_cache(4096)
def _consents(start: str) -> bool:
    """Reads the start of an IAB TCF 2 string."""
    try:
        head = base64.urlsafe_b64decode(start)[: _PURPOSES_END // 8]
    except ValueError:
        return False
    bits = f"{int.from_bytes(head):0{8 * len(head)}b}"
    return (
        len(bits) == _PURPOSES_END
        and int(bits[:6], 2) == _TCF_VERSION
        and all(bits[_PURPOSES_START + purpose - 1] == "1" for purpose in _PURPOSES_NEEDED)
    )
