"""The settings of Kafka and of the workers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streamproc.errors import StreamprocError
from streamproc.settings.group import Group, setting

SaslMechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]


@dataclass(frozen=True, kw_only=True)
class Streaming(Group):
    """How a stream is divided and paced."""

    shards: int | None = setting(
        None, "Number of shards. Default: 8 for workers, 1 without a broker.", (1, 4096)
    )
    replication_factor: int | None = setting(
        None, "Copies of each new topic. Default: 3, or all the brokers if fewer.", (1, 100)
    )
    refit_interval: float = setting(5.0, "Seconds between refits of changed ties.", (0.05, 3600))


@dataclass(frozen=True, kw_only=True)
class Cluster(Group):
    """How to reach Kafka."""

    broker: str | None = setting(None, "Kafka broker as HOST:PORT. Separate several with commas.")
    prefix: str = setting("streamproc", "Topics are named PREFIX.events and so on.")
    tls: bool = setting(False, "Connect with TLS. Implied by the other --tls options.")
    tls_ca: Path | None = setting(None, "Authorities to trust, as PEM. Default: the system's.")
    tls_cert: Path | None = setting(None, "Client certificate, as PEM.")
    tls_key: Path | None = setting(None, "Its private key, if that is in another file.")
    sasl_mechanism: SaslMechanism | None = setting(None, "Log in with SASL.")
    sasl_user: str | None = setting(None, "User name for SASL, or the OAuth client's id.")
    sasl_password_file: Path | None = setting(
        None, "File with the password. Or set STREAMPROC_SASL_PASSWORD."
    )
    sasl_token_url: str | None = setting(None, "For OAUTHBEARER: where tokens are issued.")
    sasl_scope: str | None = setting(None, "For OAUTHBEARER: the scope to ask for.")
    sasl_extension: tuple[str, ...] = setting((), "For OAUTHBEARER: NAME=VALUE to send the broker.")
    aws_region: str | None = setting(None, "For AWS_MSK_IAM: the cluster's region.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise StreamprocError("--prefix may hold only letters, digits, '.', '_' and '-'.")
        for address in self.broker.split(",") if self.broker else ():
            if not re.fullmatch(r"[^/@\s]+:[0-9]{1,5}", address):
                raise StreamprocError("--broker must be HOST:PORT, such as localhost:9092.")
        url = self.sasl_token_url
        if url and not re.match(
            r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", url
        ):
            raise StreamprocError(
                "--sasl-token-url must begin with https://, as it gets the secret."
            )
        if not all("=" in pair for pair in self.sasl_extension):
            raise StreamprocError("--sasl-extension must be NAME=VALUE.")

    def topic(self, name: str) -> str:
        return f"{self.prefix.removesuffix('.')}.{name}"


@dataclass(frozen=True, kw_only=True)
class Service(Group):
    """How a worker runs."""

    state: Path | None = setting(
        None, "Folder for RocksDB. What it holds can be rebuilt from Kafka."
    )
    events_topic: str | None = setting(None, "An existing topic to read besides PREFIX.events.")
    nightly_at: str = setting("03:00", "Local time of the nightly job, or never.")
    silence: float = setting(
        900.0, "Alert after this many seconds without a contact, if some were due.", (1, 10**7)
    )
    session_timeout: float = setting(
        10.0, "Seconds until a dead worker's shards go to the others.", (1, 90)
    )
    trim_after: float = setting(
        7.0, "Days for which Kafka keeps a contact after it has left the window.", (0, 3650)
    )
    erase_within: float = setting(
        28.0, "Days within which an erased person's contacts leave Kafka.", (0, 3650)
    )
    host: str = setting("127.0.0.1", "Address on which to serve health and metrics.")
    port: int | None = setting(None, "Port for health and metrics. Default: none.", (1, 65_535))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"never|([01]?[0-9]|2[0-3]):[0-5][0-9]", self.nightly_at):
            raise StreamprocError("--nightly-at must be a time such as 03:00, or never.")
