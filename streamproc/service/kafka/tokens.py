"""Access tokens for SASL OAUTHBEARER, in the shapes that both Kafka clients ask for."""

import asyncio
import base64
import json
import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import cache
from urllib.parse import quote_plus, urlencode

import aiokafka.abc
import kafka.net.sasl.oauth

from streamproc.errors import StreamprocError

Token = tuple[str, float]  # Its text, and the seconds for which it is valid.


class TokenUnavailable(StreamprocError):
    """The token's issuer is away, or has refused. A worker tries again."""


class Tokens(kafka.net.sasl.oauth.AbstractTokenProvider):  # type: ignore[misc]
    """Fetches a token, and reuses it for the first half of its life. For kafka-python."""

    def __init__(self, fetch: Callable[[], Token], extensions: Mapping[str, str]) -> None:
        self._fetch = fetch
        self._extensions = dict(extensions)
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = -float("inf")

    def token(self) -> str:
        with self._lock:
            if time.monotonic() >= self._renew_at:
                self._token, lifetime = self._fetch()
                self._renew_at = time.monotonic() + lifetime / 2
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions


class AsyncTokens(aiokafka.abc.AbstractTokenProvider):  # type: ignore[misc]
    """The same tokens for aiokafka and Faust."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except TokenUnavailable as error:  # aiokafka reconnects after this kind of error only.
            raise ConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions()


@cache
def client_credentials(
    url: str, client: str, secret: str, scope: str | None, extensions: tuple[str, ...]
) -> Tokens:
    """Tokens from an OAuth 2 server, by the client credentials grant of RFC 6749."""
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()

    def fetch() -> Token:
        request = urllib.request.Request(url, urlencode(form).encode())
        request.add_unredirected_header("Authorization", f"Basic {login}")
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                answer = json.load(response)
            return answer["access_token"], float(answer.get("expires_in", 60))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise TokenUnavailable(
                f"--sasl-token-url gave no token ({type(error).__name__}: {error}). Check it, the "
                "client's id in --sasl-user, its secret, and --sasl-scope."
            ) from None

    return Tokens(fetch, dict(pair.split("=", 1) for pair in extensions))


@cache
def amazon_msk(region: str) -> Tokens:
    """Tokens that AWS's signer makes from the process's AWS credentials."""
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise StreamprocError(
            "--sasl-mechanism AWS_MSK_IAM needs AWS's signer. Install streamproc's extra `msk`."
        ) from None

    def fetch() -> Token:
        try:
            token, expires_ms = MSKAuthTokenProvider.generate_auth_token(region)
        except Exception as error:  # The signer and botocore share no narrower class.
            raise TokenUnavailable(
                f"AWS's signer gave no token ({type(error).__name__}). Check that this process has "
                "AWS credentials."
            ) from None
        return token, expires_ms / 1000 - time.time()

    return Tokens(fetch, {})
