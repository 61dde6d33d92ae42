"""The settings that say how logs and feeds are read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streamproc.errors import StreamprocError
from streamproc.settings.group import Group, check_zone, setting

LayoutName = Literal["asterisk", "freeswitch", "cucm", "bandicoot", "flowkit"]


@dataclass(frozen=True, kw_only=True)
class Input(Group):
    """How rows and events become contacts. These may change at any restart."""

    source: str | None = setting(None, "Column or field of the sender: a name, a.path or position.")
    target: str | None = setting(None, "Column or field of the receiver or receivers.")
    time: str | None = setting(None, "Column or field of the time.")
    owner: str | None = setting(None, "Id of the other end of every row, in one person's call log.")
    incoming: tuple[str, ...] = setting(
        (), "Rows that pass a test go from target to source: direction=Incoming."
    )
    duration: str | None = setting(None, "Column or field of the duration: seconds, or 0:01:30.")
    timezone_column: str | None = setting(
        None, "Column or field of each contact's own zone or offset. Empty means --timezone."
    )
    own_offsets: bool = setting(False, "Take each contact's local hour from its time's offset.")
    format: LayoutName | None = setting(None, "A known export layout.")
    encoding: str | None = setting(None, "Of text files with no byte-order mark. Default: utf-8.")
    time_format: str | None = setting(
        None, "A pattern such as %d/%m/%Y %H:%M, or day-first, month-first, excel or local-epoch."
    )
    time_origin: str | None = setting(None, "The time from which small numbers count seconds.")
    input_timezone: str | None = setting(None, "Zone of times that name none. Default: --timezone.")
    phone_region: str | None = setting(
        None, "Write phone numbers as E.164, dialled from here (GB)."
    )
    since: str | None = setting(None, "Use contacts from this local date or time on.")
    until: str | None = setting(None, "Use contacts before this local date or time.")
    where: tuple[str, ...] = setting(
        (), "Use rows that pass a test: 'duration>0', 'type=call or type=sms'."
    )
    exclude: Path | tuple[str, ...] | None = setting(
        None, "File with one id a line, whose contacts are left out.", flag_type=Path | None
    )
    pseudonym_key: Path | None = setting(None, "File with a secret. Ids become keyed hashes.")
    schema_registry: str | None = setting(
        None, "URL of the registry that has the schemas of Avro, Protobuf or JSON Schema events."
    )
    schema_registry_user: str | None = setting(None, "User name or API key for the registry.")
    schema_registry_password_file: Path | None = setting(
        None, "File with its password. Or set STREAMPROC_SCHEMA_REGISTRY_PASSWORD."
    )
    schema_registry_ca: Path | None = setting(
        None, "Authorities to trust for the registry, as PEM. Default: the system's."
    )
    schema_registry_cert: Path | None = setting(
        None, "Client certificate for the registry, with its private key, as PEM."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_zone("input_timezone", self.input_timezone)
        if self.owner is not None and not self.owner.strip():
            raise StreamprocError("--owner is empty. Give the id of the person whose log this is.")
        if self.owner and self.source and self.target:
            raise StreamprocError(
                "--owner is one end of every row. Leave out --source or --target."
            )
        if self.owner and self.format not in (None, "bandicoot"):
            raise StreamprocError(f"--format {self.format} has both ends. Leave out --owner.")
        if self.own_offsets and self.timezone_column:
            raise StreamprocError("Give either --own-offsets or --timezone-column, not both.")
        if self.schema_registry and not re.fullmatch(
            r"https?://[^@?#\s/][^@?#\s]*", self.schema_registry
        ):
            raise StreamprocError(  # The value is not shown, since it may hold a password.
                "--schema-registry must be a URL such as https://registry:8081, with no login in "
                "it. Give that with --schema-registry-user and --schema-registry-password-file."
            )
