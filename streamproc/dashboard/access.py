"""Who may use the dashboard. That matters, because it shows who talks to whom."""

import hmac
import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from streamproc.errors import StreamprocError
from streamproc.settings.secrets import read_secret

TOKEN_VARIABLE = "STREAMPROC_DASHBOARD_TOKEN"
SHORTEST_TOKEN = 16


def is_loopback(host: str | None) -> bool:
    """Whether a host is this machine. Names are not resolved, as their owners control that."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def read_token(path: Path | None) -> str | None:
    """The token in the file, or else in the environment."""
    token = read_secret(path, "--token-file", TOKEN_VARIABLE)
    return None if token is None else token.strip()


@dataclass(frozen=True)
class Access:
    """Where the server listens, and the token that its API asks for.

    Parameters
    ----------
    host
        The address to listen on. Any but a loopback address needs a token.
    port
        The port, or 0 for any free one.
    token
        What requests must send as ``Authorization: Bearer``, or None to ask for nothing.
    """

    host: str = "127.0.0.1"
    port: int = 0
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None:
            if not is_loopback(self.host):
                raise StreamprocError(
                    f"--host {self.host} would show who talks to whom to other machines. "
                    f"Give a token in --token-file or {TOKEN_VARIABLE}."
                )
        elif len(self.token) < SHORTEST_TOKEN or not all(" " < c <= "~" for c in self.token):
            raise StreamprocError(
                f"The token must be {SHORTEST_TOKEN} or more ASCII characters with no spaces. "
                "Make one with: openssl rand -hex 24"
            )

    def knows_host(self, request: web.Request) -> bool:
        """Whether the request's Host header is acceptable.

        A server on loopback refuses any other name. Such a request comes from a web site that has
        pointed its own name at this machine, to read the API through its visitor's browser.
        """
        try:
            return not is_loopback(self.host) or is_loopback(request.url.host)
        except ValueError:
            return False

    def admits(self, request: web.Request) -> bool:
        """Whether the request has the token, if one is needed."""
        given = request.headers.get("Authorization", "")
        return self.token is None or (
            given.isascii() and hmac.compare_digest(given, f"Bearer {self.token}")
        )
