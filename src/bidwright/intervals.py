"""What every 95% interval shares."""

from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)
"""Standard errors to each side."""
