import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: an example's first call may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real iPinYou samples."""
    if "BIDWRIGHT_DATA" not in os.environ:
        pytest.skip("set BIDWRIGHT_DATA to the folder of real auction logs")
    return Path(os.environ["BIDWRIGHT_DATA"]).resolve()


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory):
    """The demo's files at a tenth of their size. Copy them before changing any."""
    from bidwright.demo import run_demo

    return run_demo(tmp_path_factory.mktemp("demo") / "new", auctions=30_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    return report
