"""Results as terminal tables and HTML pages."""

from os import PathLike
from pkgutil import resolve_name

# By name, so that a program imports neither Plotly nor the other jobs until it writes a page.
_PAGES = {
    "Backtest": "backtest_page:write_backtest_page",
    "Competition": "competition_page:write_competition_page",
    "Evaluation": "evaluation_page:write_evaluation_page",
    "Experiment": "experiment_page:write_experiment_page",
    "Forecast": "forecast_page:write_forecast_page",
    "Summary": "assignment_page:write_assignment_page",
}


def write_report(result: object, path: str | PathLike[str]) -> None:
    """Write a job's result, or an assignment's `summary`, as one HTML file that opens offline."""
    kind = type(result).__name__
    if kind not in _PAGES:
        raise TypeError(f"There is no report of a {kind}, only of {', '.join(_PAGES)}.")
    resolve_name(f"{__name__}.{_PAGES[kind]}")(result, path)
