import asyncio

import pytest
from starlette.requests import Request

from pages.components import routes


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("origin", "is_let_in"), [(b"http://127.0.0.1:8501", True), (b"http://other.invalid", False)]
)
def test_only_our_own_origin_reaches_streamlit(kind, origin, is_let_in):
    reached = []

    async def streamlit(*_):
        reached.append(True)

    async def ignore(*_):
        pass

    scope = {"type": kind, "headers": [(b"origin", origin)]}
    asyncio.run(routes.refuse_foreign_origins(streamlit)(scope, ignore, ignore))
    assert bool(reached) == is_let_in


@pytest.mark.parametrize(("lifetime_s", "status"), [(60, 200), (-1, 404)])
def test_a_token_expires(monkeypatch, lifetime_s, status):
    monkeypatch.setattr(routes, "TOKEN_LIFETIME_S", lifetime_s)
    token = routes.offer("key", lambda first, count: b"voxels").rsplit("/", 1)[1]
    request = Request({"type": "http", "path_params": {"token": token}, "query_string": b""})
    assert routes._serve_data(request).status_code == status
