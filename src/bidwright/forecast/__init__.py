"""What a budget would buy in a coming period: impressions, clicks and their cost."""

from bidwright.forecast.results import CpcLimit, Estimate, Forecast, Outlook
from bidwright.forecast.run import forecast

__all__ = ["CpcLimit", "Estimate", "Forecast", "Outlook", "forecast"]
