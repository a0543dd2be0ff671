"""The live bidder: `server` runs it, `explanation` asks it why, and `player` plays it a log."""
