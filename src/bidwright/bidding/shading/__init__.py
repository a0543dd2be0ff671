"""First-price bids: of all bids b for an auction worth w, the one with the most surplus (w - b) W(b)."""
