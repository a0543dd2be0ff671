"""The bidder over HTTP."""
