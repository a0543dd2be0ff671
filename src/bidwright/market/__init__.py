"""Auction rules, the replay, the hindsight optimum, and simulated markets."""
