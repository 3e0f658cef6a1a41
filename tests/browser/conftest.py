import os

import pytest

from scripts import dashboard


@pytest.fixture
def address(home):
    with dashboard.server(home) as url:
        yield url


@pytest.fixture
def page(request):
    """Fails its test on any traceback, script error, or request to another host."""
    faults = []
    with dashboard.browser() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda sent: (
                sent.url.startswith(("http://127.0.0.1:", "blob:", "data:"))
                or faults.append(sent.url)
            ),
        )
        yield page
        if folder := os.environ.get("CANDOR_TEST_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png")
        assert page.get_by_test_id("stException").count() == 0
    assert faults == []
