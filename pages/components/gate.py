"""Who may reach the server. Every request passes here first, whatever its route."""

from __future__ import annotations

import json
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from core.errors import InputError
from core.sharing.mode import is_loopback, server_settings

OWN_HOSTS = ("127.0.0.1", "localhost")
_BEFORE_SIGN_IN = {
    "/", "/favicon.png", "/manifest.json", "/auth/login", "/auth/logout", "/oauth2callback",
    "/_stcore/health", "/_stcore/host-config", "/_stcore/stream",
}  # fmt: skip
"""With /static, what the sign-in page needs. On the stream, `show_dashboard` shows only that."""


def gate(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := refusal_of(request):
            return await refusal(scope, receive, send)
        is_a_users_stream = scope["type"] == "websocket" and _is_allowed(request)
        return await app(
            scope, _while_allowed(request, receive) if is_a_users_stream else receive, send
        )

    return guarded


def _while_allowed(request: HTTPConnection, receive: Receive) -> Receive:
    """A callback or a fragment runs without the page's own check, so the stream itself ends."""

    async def checked() -> Message:
        message = await receive()
        return message if _is_allowed(request) else {"type": "websocket.disconnect", "code": 1008}

    return checked


def refusal_of(request: HTTPConnection) -> Response | None:
    try:
        shared = server_settings()
    except InputError:
        return PlainTextResponse("The server's settings are not usable.", 503)
    hosts, origin = (shared.host,) if shared else OWN_HOSTS, request.headers.get("origin")
    if not shared and not is_loopback((request.scope.get("server") or [""])[0]):
        return PlainTextResponse("Candor serves other computers only with sign-in set up.", 403)
    if _host_of(f"//{request.headers.get('host', '')}") not in hosts:
        return PlainTextResponse("Invalid host header", 400)
    # Streamlit would refuse these too, but only after asking an outside host for our address.
    if origin and (origin != shared.url if shared else _host_of(origin) not in hosts):
        return PlainTextResponse("Foreign origin.", 403)
    path = request.scope["path"]
    if not shared or path in _BEFORE_SIGN_IN or path.startswith("/static/"):
        return None
    if _is_allowed(request):
        return None
    is_a_screen = request.scope.get("method") == "GET" and path.count("/") == 1
    return RedirectResponse("/") if is_a_screen else PlainTextResponse("Sign in first.", 401)


def _is_allowed(request: HTTPConnection) -> bool:
    """By the cookie that `st.login` signed. Streamlit reads it only for its own stream."""
    try:
        shared = server_settings()
    except InputError:
        return False
    if not shared:
        return False
    identity = json.loads(_get_signed_cookie_with_chunks(request.cookies, USER_COOKIE_NAME) or "{}")
    return identity.get("origin") == shared.url and bool(shared.allowed_name(identity))


def _host_of(url: str) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return None if parts.username is not None or parts.path else parts.hostname
