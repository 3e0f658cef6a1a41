"""A shared server's settings file. docs/sharing.md describes it."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from core.errors import InputError
from core.pacs.address import Pacs
from core.sharing.mode import is_loopback


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class SignIn(_Section):
    """`claim` is the part of an identity token that names a user."""

    server_metadata_url: str = Field(pattern="^https?://")
    client_id: str = Field(min_length=1)
    client_secret: str = Field(min_length=1)
    cookie_secret: str = Field(min_length=32)
    claim: str = "email"


class ServerSettings(_Section):
    """`url` is what users type, which may be a proxy's."""

    url: str
    allowed_users: list[str] = Field(min_length=1)
    sign_in: SignIn
    import_folders: list[Path] = []
    certificate: Path | None = None
    private_key: Path | None = None
    cluster: str = ""
    pacs: Pacs | None = None

    @field_validator("url")
    @classmethod
    def _is_a_safe_origin(cls, url: str) -> str:
        parts = urlsplit(url.rstrip("/").lower())
        if not parts.hostname or parts.path or parts.query or parts.username:
            raise ValueError("give the server alone, as in https://candor.example.org")
        if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname)):
            raise ValueError("scans and cookies would cross the network in the clear; use https")
        return parts.geturl().removesuffix(":443" if parts.scheme == "https" else ":80")

    @field_validator("import_folders")
    @classmethod
    def _are_absolute(cls, folders: list[Path]) -> list[Path]:
        if not all(folder.is_absolute() for folder in folders):
            raise ValueError("give each folder's whole path")
        return list(dict.fromkeys([*folders, *(folder.resolve() for folder in folders)]))

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def streamlit_secrets(self) -> dict[str, Any]:
        auth = self.sign_in.model_dump(exclude={"claim"})
        return {"auth": auth | {"redirect_uri": f"{self.url}/oauth2callback"}}

    def allowed_name(self, identity: Mapping[str, Any]) -> str | None:
        """Some providers let a user state any address, and say that they did not verify it."""
        name = str(identity.get(self.sign_in.claim) or "")
        is_unverified = str(identity.get("email_verified")).lower() == "false"
        if not identity.get("is_logged_in") or (is_unverified and self.sign_in.claim == "email"):
            return None
        # Not casefold, which would take a long s for an s.
        is_listed = name.encode().lower() in (user.encode().lower() for user in self.allowed_users)
        return name if name and is_listed else None


def read_settings(path: Path) -> ServerSettings:
    try:
        return ServerSettings(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:  # Its own text would quote the secrets.
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"The server's settings are not usable. {'; '.join(faults)}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"The server's settings cannot be read ({error}).") from None
