"""With FAIL_ON_SKIP set, as it is in CI, only tests marked `gpu` may be skipped."""

import os

import pytest


def _refuse_skip(report, node):
    if report.skipped and os.environ.get("FAIL_ON_SKIP") and not node.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which FAIL_ON_SKIP forbids: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector)
