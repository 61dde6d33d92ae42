"""Every setting, defined once.

A field here is a flag, a ``STREAMPROC_*`` variable, a key of the TOML file and a keyword of the
Python API. The module imports nothing heavy, so that ``--help`` answers at once.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streamproc.errors import StreamprocError

T = TypeVar("T")
BasisMethod = Literal["recurrent", "paper"]
SaslMechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


def setting(default: T, doc: str, within: tuple[float, float] | None = None) -> T:
    """A field with its help text and, for a number, its inclusive range."""
    return field(default=default, metadata={"help": doc, "within": within})


def flag(name: str) -> str:
    """The command-line spelling of a setting, which is how messages name it."""
    return "--" + name.replace("_", "-")


def check_zone(name: str, zone: str | None) -> None:
    """Refuse a time zone that the IANA database does not have."""
    try:
        if zone is not None:
            ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StreamprocError(
            f"{flag(name)} {zone!r} is not a time zone. Use an IANA name such as Europe/Helsinki."
        ) from None


def _choices(kind: Any) -> tuple[str, ...]:
    literals = (get_args(k) for k in (kind, *get_args(kind)) if get_origin(k) is Literal)
    return next(literals, ())


@dataclass(frozen=True, kw_only=True)
class Group:
    """Settings that belong together. Ranges and choices are checked on construction."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, within = getattr(self, spec.name), spec.metadata["within"]
            if within and value is not None and not within[0] <= value <= within[1]:
                raise StreamprocError(
                    f"{flag(spec.name)} must be from {within[0]:,} to {within[1]:,}, not {value}."
                )
            choices = _choices(spec.type)
            if choices and value is not None and value not in choices:
                raise StreamprocError(
                    f"{flag(spec.name)} must be one of {', '.join(choices)}, not {value!r}."
                )


@dataclass(frozen=True, kw_only=True)
class Model(Group):
    """What is computed for each tie. All shards of a deployment must agree on these."""

    timezone: str | None = setting(
        None, "The population's time zone, such as Europe/Helsinki. Required if times are instants."
    )
    window: str | None = setting(
        None, "Sliding window in weeks, such as 8w, or all. Default: 26w for workers, else all."
    )
    merge_within: int = setting(
        0, "Do not count a contact this many seconds or fewer after the one before.", (0, 86_400)
    )
    peaks: int = setting(1, "Regularity is the sum of this many spectral peaks.", (1, 10))
    sigma: float = setting(10.0, "Width of a contact's pulse, in minutes.", (1, 1440))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_zone("timezone", self.timezone)
        if self.window is not None and not re.fullmatch(r"all|[1-9][0-9]{0,3}w", str(self.window)):
            raise StreamprocError(
                f"--window must be a number of weeks, such as 8w, or all, not {self.window!r}."
            )

    @property
    def zone(self) -> str:
        """The zone of the histograms. Wall-clock times with no zone are held as if in UTC."""
        return self.timezone or "UTC"

    @property
    def weeks(self) -> int | None:
        """The window's length, or None if it holds everything."""
        return None if self.window is None or self.window == "all" else int(self.window[:-1])

    def completed_by(self, other: "Model") -> "Model":
        """With the other's zone and window, where these name none."""
        zone, window = self.timezone or other.timezone, self.window or other.window
        return replace(self, timezone=zone, window=window)

    def agreed(self) -> dict[str, str | float]:
        """The values that stored ties depend on."""
        return asdict(self) | {"timezone": self.zone, "window": self.window or "all"}


LayoutName = Literal["asterisk", "freeswitch", "cucm", "bandicoot", "flowkit"]


@dataclass(frozen=True, kw_only=True)
class Input(Group):
    """How rows and events become contacts. These may change at any restart."""

    source: str | None = setting(None, "Column or field of the sender: a name, a.path or position.")
    target: str | None = setting(None, "Column or field of the receiver or receivers.")
    time: str | None = setting(None, "Column or field of the time.")
    format: LayoutName | None = setting(None, "A known export layout.")
    encoding: str | None = setting(None, "Of text files with no byte-order mark. Default: utf-8.")
    time_format: str | None = setting(
        None, "strptime pattern of the times, such as %d/%m/%Y %H:%M."
    )
    time_origin: str | None = setting(None, "The time from which small numbers count seconds.")
    input_timezone: str | None = setting(None, "Zone of times that name none. Default: --timezone.")
    phone_region: str | None = setting(
        None, "Write phone numbers as E.164, dialled from here (GB)."
    )
    since: str | None = setting(None, "Use contacts from this local date or time on.")
    until: str | None = setting(None, "Use contacts before this local date or time.")
    where: tuple[str, ...] = setting((), "Use rows that pass a test: type=call, 'duration>0'.")
    exclude: Path | None = setting(None, "File with one id a line, whose contacts are left out.")
    pseudonym_key: Path | None = setting(None, "File with a secret. Ids become keyed hashes.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_zone("input_timezone", self.input_timezone)
        where: Any = self.where  # Python callers may give one test, or a list.
        object.__setattr__(self, "where", (where,) if isinstance(where, str) else tuple(where))


@dataclass(frozen=True, kw_only=True)
class Learning(Group):
    """Where the basis comes from."""

    basis: Path | None = setting(None, "A basis.json to use. No basis is learnt then.")
    basis_method: BasisMethod = setting("recurrent", "How a basis is learnt.")
    layers: int | None = setting(
        None, "Number of layers to learn. Default: 4, or as many as the deployment has.", (2, 8)
    )
    restarts: int | None = setting(
        None, "Restarts of the factorisation. Default: 10, or 1,000 for paper.", (1, 100_000)
    )
    seed: int = setting(0, "Seed of every random choice.", (0, 2**31 - 1))


@dataclass(frozen=True, kw_only=True)
class Study(Group):
    """Which ties an analysis covers, and whether it runs the network tests."""

    min_contacts: int = setting(1, "Leave out ties with fewer contacts.", (1, 10**9))
    subscribers: Path | None = setting(
        None, "File with one id a line: the people whose contacts are all in the log."
    )
    skip_tests: bool = setting(False, "Leave out the network tests.")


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
    sasl_user: str | None = setting(None, "User name for SASL.")
    sasl_password_file: Path | None = setting(
        None, "File with the password. Or set STREAMPROC_SASL_PASSWORD."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise StreamprocError("--prefix may hold only letters, digits, '.', '_' and '-'.")
        for address in self.broker.split(",") if self.broker else ():
            if not re.fullmatch(r"[^/@\s]+:[0-9]{1,5}", address):
                raise StreamprocError("--broker must be HOST:PORT, such as localhost:9092.")

    def topic(self, name: str) -> str:
        return f"{self.prefix.removesuffix('.')}.{name}"


@dataclass(frozen=True, kw_only=True)
class Service(Group):
    """How a worker runs."""

    state: Path | None = setting(
        None, "Folder for RocksDB. What it holds can be rebuilt from Kafka."
    )
    events_topic: str | None = setting(
        None, "An existing JSON topic to read besides PREFIX.events."
    )
    nightly_at: str = setting("03:00", "Local time of the nightly job, or never.")
    silence: float = setting(
        900.0, "Alert after this many seconds without a contact, if some were due.", (1, 10**7)
    )
    session_timeout: float = setting(
        10.0, "Seconds until a dead worker's shards go to the others.", (1, 1800)
    )
    host: str = setting("127.0.0.1", "Address on which to serve health and metrics.")
    port: int | None = setting(None, "Port for health and metrics. Default: none.", (1, 65_535))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"never|([01]?[0-9]|2[0-3]):[0-5][0-9]", self.nightly_at):
            raise StreamprocError("--nightly-at must be a time such as 03:00, or never.")


@dataclass(frozen=True)
class Analysis:
    """The groups that `analyze`, `replay` and the nightly job all need."""

    model: Model
    study: Study
    learning: Learning
    input: Input


def check_agreement(
    mine: Mapping[str, Any], theirs: Mapping[str, Any], whose: str, advice: str
) -> None:
    """Refuse settings that differ from those that data was made with."""
    differences = [
        f"{flag(name)} {theirs.get(name)} (not {value})"
        for name, value in mine.items()
        if theirs.get(name) != value
    ]
    if differences:
        raise StreamprocError(f"{whose} has {' and '.join(differences)}. {advice}")


def split_keywords(keywords: dict[str, Any], *groups: type[Group]) -> list[Any]:
    """Deal the Python API's keywords out to their groups, and build each group."""
    names = [{spec.name for spec in fields(group)} for group in groups]
    if unknown := set(keywords).difference(*names):
        known = ", ".join(sorted(set().union(*names)))
        raise StreamprocError(f"No setting is called {min(unknown)!r}. The settings are: {known}.")
    return [
        group(**{name: keywords[name] for name in own & set(keywords)})
        for group, own in zip(groups, names, strict=True)
    ]
