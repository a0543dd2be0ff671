"""Giving each user to one campaign, so that each campaign gets its budget's share of the users."""

from bidwright.assignment.prices import Prices
from bidwright.assignment.results import Assignment, CampaignResult, MethodResult, Summary
from bidwright.assignment.run import METHODS, assign

__all__ = ["METHODS", "Assignment", "CampaignResult", "MethodResult", "Prices", "Summary", "assign"]
