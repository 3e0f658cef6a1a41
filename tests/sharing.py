"""A shared server's settings, for the tests."""

SETTINGS = """
url = "{url}"
allowed_users = ["Reader@example.org", "second@example.org"]
import_folders = ['{folder}']

[sign_in]
server_metadata_url = "{provider}/.well-known/openid-configuration"
client_id = "candor"
client_secret = "known to the provider"
cookie_secret = "0123456789abcdef0123456789abcdef"
"""


def write_settings(folder, url="https://candor.example.org", provider="https://example.org"):
    (folder / "imports").mkdir(exist_ok=True)
    text = SETTINGS.format(url=url, provider=provider, folder=folder / "imports")
    (folder / "server.toml").write_text(text)
    return folder / "server.toml"
