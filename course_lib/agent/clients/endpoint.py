"""Where requests go, and which key may go with them."""

import os
import re
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from course_lib.agent.clients.errors import ModelSetupError

PROVIDER_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# Given no key, an SDK would take the provider's from the environment and send it to any server.
NO_KEY = "no-key-was-given"


def address(api: str, base_url: str | None) -> str:
    if base_url is None:
        variable = f"{api.upper()}_BASE_URL"
        if os.environ.get(variable, "").rstrip("/") not in ("", PROVIDER_URLS[api]):
            raise ModelSetupError(  # Either guess could hand one service the key of another.
                f"{variable} is set, so it is not clear which server you mean. Unset it, or name "
                f"the server, as in COURSE_MODEL={api}:NAME@URL."
            )
        return PROVIDER_URLS[api]
    if not _is_plain_url(base_url):  # Not quoted, since it may hold a password.
        raise ModelSetupError(
            "the server's URL must look like http://127.0.0.1:8080/v1, with no user, password or "
            "query in it. A key goes in COURSE_API_KEY, or in api_key."
        )
    url = base_url.rstrip("/")
    # Anthropic's SDK adds /v1 itself and OpenAI's does not. This lets one URL serve for both.
    return url.removesuffix("/v1") if api == "anthropic" else url


def connect(api: str, url: str, api_key: str | None, timeout: float, max_retries: int) -> Any:
    """The SDK's client. It sends nothing until it is asked for a reply."""
    try:
        sdk = import_module(api)
    except ImportError as error:
        raise ModelSetupError(
            f"the {api} package is not installed. Run `course install providers`."
        ) from error
    key = _key(api, url, api_key)
    # A proxy cannot reach this machine's own servers, and should not see what they are sent.
    local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    direct = {"trust_env": False, "mounts": {"http://": None, "https://": None}} if local else {}
    return (sdk.OpenAI if api == "openai" else sdk.Anthropic)(
        api_key=key,
        base_url=url,
        timeout=timeout,
        max_retries=max_retries,
        default_headers={} if url == PROVIDER_URLS[api] else _withheld(api, key, sdk.Omit()),
        http_client=sdk.DefaultHttpxClient(follow_redirects=False, **direct),
    )


def without_key(text: str, key: str) -> str:
    """Servers quote a key that they reject, whole or with its middle starred out."""
    edge = r"\b" * (len(key) < 8)  # A local server's key may be as short as "x".
    text = re.sub(edge + re.escape(key) + edge, "[key]", text)
    return re.sub(r"\bsk-[\w*.-]{6,}|[\w-]*\*{4,}[\w-]+", "[key]", text[:2_000])


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        named = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return named and url.isprintable() and not re.search(r"[@?#\s]", url)


def _key(api: str, url: str, given: str | None) -> str:
    key, variable = (given or "").strip(), f"{api.upper()}_API_KEY"
    if not key and url == PROVIDER_URLS[api]:
        key = os.environ.get(variable, "").strip()
        if not key:
            raise ModelSetupError(
                f"{variable} is not set. A local server needs no key: give its URL, as in "
                f"COURSE_MODEL={api}:NAME@http://127.0.0.1:8080/v1."
            )
    if not re.fullmatch(r"[!-~]*", key):  # The HTTP library's own complaint would quote it.
        raise ModelSetupError("the key holds a space, a line break or a character outside ASCII")
    return key or NO_KEY


def _withheld(api: str, key: str, omit: object) -> dict[str, object]:
    """Cancels the headers that an SDK fills from the environment, which are for the provider."""
    lines = os.environ.get(f"{api.upper()}_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    ours = {"authorization": f"Bearer {key}", "x-api-key": key}
    # Some versions of Anthropic's SDK put ANTHROPIC_AUTH_TOKEN in Authorization, beside our key.
    own = ["OpenAI-Organization", "OpenAI-Project"] if api == "openai" else ["Authorization"]
    return dict.fromkeys(own, omit) | {name: ours.get(name.lower(), omit) for name in names}
