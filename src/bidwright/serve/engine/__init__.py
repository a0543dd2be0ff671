"""From parsed requests to bids. Nothing here waits, or knows of HTTP."""
