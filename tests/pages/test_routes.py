import pytest
from starlette.requests import Request

from pages.components import routes


@pytest.mark.parametrize(("lifetime_s", "status"), [(60, 200), (-1, 404)])
def test_a_token_expires(monkeypatch, lifetime_s, status):
    monkeypatch.setattr(routes, "TOKEN_LIFETIME_S", lifetime_s)
    token = routes.offer("key", lambda first, count: b"voxels").rsplit("/", 1)[1]
    request = Request({"type": "http", "path_params": {"token": token}, "query_string": b""})
    assert routes._serve_data(request).status_code == status
