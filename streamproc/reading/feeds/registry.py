"""A client for Confluent's Schema Registry, and for the servers that copy its API."""

import base64
import ssl
import urllib.request
from http import HTTPStatus
from http.client import HTTPException
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote

import msgspec

from streamproc.errors import StreamprocError
from streamproc.settings import Input
from streamproc.settings.secrets import read_secret

T = TypeVar("T")

_TIMEOUT_SECONDS = 5
_PASSWORD = "STREAMPROC_SCHEMA_REGISTRY_PASSWORD"
_ADVICE = {
    401: "Check --schema-registry-user and its password.",
    403: "Check that --schema-registry-user may read schemas.",
    404: "Check the URL.",
}


class RegistryUnavailable(StreamprocError):
    """The registry gave no usable answer. The events are not at fault: read them again later."""


class _NotFound(RegistryUnavailable):
    pass


class Reference(msgspec.Struct, frozen=True):
    """Another schema that one needs, under the name by which it is imported."""

    name: str
    subject: str
    version: int


class Schema(msgspec.Struct):
    """A schema as the registry sends it. Protobuf's text is a descriptor in Base64."""

    text: str = msgspec.field(name="schema")
    kind: str | None = msgspec.field(name="schemaType", default=None)  # None means Avro.
    references: list[Reference] | None = None


class Registry:
    """Fetches schemas. It makes no request until one is asked for.

    Parameters
    ----------
    options
        The input settings, of which those that start with `schema_registry` apply.
    """

    def __init__(self, options: Input) -> None:
        self._url = str(options.schema_registry).rstrip("/")
        self._login = _basic_login(options)
        try:
            tls = ssl.create_default_context(cafile=options.schema_registry_ca)
            if options.schema_registry_cert:
                tls.load_cert_chain(options.schema_registry_cert, password="")
        except OSError as error:
            raise StreamprocError(
                f"Cannot read a file for the schema registry: {error.strerror}. Check "
                "--schema-registry-ca and --schema-registry-cert."
            ) from None
        has_certificate = options.schema_registry_ca or options.schema_registry_cert
        if has_certificate and not self._url.startswith("https:"):
            raise StreamprocError("A certificate needs a --schema-registry that starts with https.")
        self._opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=tls))

    def find(self, path: str) -> Schema | None:
        """The schema at a path such as ids/7, or None if the registry says that it has none."""
        try:
            return self._schema(f"schemas/{path}?")
        except _NotFound:
            self._get("schemas/types", list[str])  # Raises if this is no registry at all.
            return None

    def references(self, schema: Schema) -> list[tuple[str, Schema]]:
        """The name and schema of all that a schema needs, each after those that it needs."""
        found = []
        seen = set()

        def visit(one: Schema) -> None:
            for reference in one.references or ():
                if reference not in seen:
                    seen.add(reference)
                    subject = quote(reference.subject, safe="")
                    path = f"subjects/{subject}/versions/{reference.version}?deleted=true&"
                    visit(needed := self._schema(path))
                    found.append((reference.name, needed))

        visit(schema)
        return found

    def _schema(self, path: str) -> Schema:
        """`path` ends where a parameter can be added."""
        schema = self._get(path[:-1], Schema)
        return (
            self._get(path + "format=serialized", Schema) if schema.kind == "PROTOBUF" else schema
        )

    def _get(self, path: str, kind: type[T]) -> T:
        request = urllib.request.Request(f"{self._url}/{path}")
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        registry = f"The schema registry at {self._url}"
        try:
            with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=kind)
        except HTTPError as error:
            error.close()
            problem = _NotFound if error.code == HTTPStatus.NOT_FOUND else RegistryUnavailable
            advice = _ADVICE.get(error.code, "")
            raise problem(
                f"{registry} answered {error.code} to /{path}. {advice}".strip()
            ) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", None) or error
            advice = (
                " Check --schema-registry-ca."
                if isinstance(cause, ssl.SSLCertVerificationError)
                else ""
            )
            raise RegistryUnavailable(f"{registry} cannot be reached: {cause}.{advice}") from None
        except msgspec.DecodeError:
            raise RegistryUnavailable(
                f"{registry} does not answer as one. Check the URL."
            ) from None


def _basic_login(options: Input) -> str | None:
    file = options.schema_registry_password_file
    password = read_secret(file, "--schema-registry-password-file", _PASSWORD)
    if bool(password) != bool(options.schema_registry_user):
        raise StreamprocError(
            "A login to the schema registry needs --schema-registry-user, and a password in "
            f"--schema-registry-password-file or {_PASSWORD}."
        )
    if not password:
        return None
    return (
        "Basic " + base64.b64encode(f"{options.schema_registry_user}:{password}".encode()).decode()
    )
