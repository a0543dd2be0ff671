"""Plays a log against a running bidder, as an exchange would."""

from bidwright.serve.player.play import Played, play

__all__ = ["Played", "play"]
