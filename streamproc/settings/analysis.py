"""The settings of an analysis: its basis, and the ties that it covers."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from streamproc.errors import StreamprocError
from streamproc.settings.group import Group, setting
from streamproc.settings.input import Input
from streamproc.settings.model import Model

BasisMethod = Literal["recurrent", "paper", "calendar"]


@runtime_checkable
class Basis(Protocol):
    """Stands for `streamproc.Basis`, which is too slow to import here."""

    @property
    def is_calendar(self) -> bool: ...

    def to_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True, kw_only=True)
class Learning(Group):
    """Where the basis comes from."""

    basis: Path | Basis | None = setting(
        None, "A basis.json to use. No basis is learnt then.", flag_type=Path | None
    )
    population: Literal["basis", "log"] = setting(
        "basis", "With --basis: log takes the weekly profile behind focal_entropy from the log."
    )
    basis_method: BasisMethod = setting("recurrent", "How a basis is learnt.")
    layers: int | Literal["auto"] | None = setting(
        None,
        "Number of layers to learn, or auto. Default: 4, or as many as the deployment has.",
        (2, 8),
        flag_type=str | None,
    )
    restarts: int | None = setting(
        None, "Restarts of the factorisation. Default: 5, or 1,000 for paper.", (1, 100_000)
    )
    seed: int = setting(0, "Seed of every random choice.", (0, 2**31 - 1))

    def __post_init__(self) -> None:
        if isinstance(self.layers, str) and self.layers.isdecimal():  # As a flag gives it.
            object.__setattr__(self, "layers", int(self.layers))
        super().__post_init__()
        if self.basis_method == "calendar" and self.layers not in (None, 4):
            raise StreamprocError(
                f"There are four calendar layers, and --layers asks for {self.layers}. "
                "Leave it out, or choose another --basis-method."
            )


@dataclass(frozen=True, kw_only=True)
class Study(Group):
    """Which ties an analysis covers, and whether it runs the network tests."""

    min_contacts: int = setting(1, "Leave out ties with fewer contacts.", (1, 10**9))
    max_ties: int | None = setting(
        None,
        "Leave out people with more ties, such as call centres.",
        (1, 10**9),
    )
    subscribers: Path | tuple[str, ...] | None = setting(
        None,
        "File with one id a line: the people whose contacts are all in the log.",
        flag_type=Path | None,
    )
    skip_tests: bool = setting(False, "Leave out the network tests.")


@dataclass(frozen=True, kw_only=True)
class Dates(Group):
    """The past dates at which `analyze` also describes the network."""

    as_of: tuple[str, ...] = setting((), "Write a history at these local dates: D1,D2,D3.")
    every: str | None = setting(None, "Write a history at dates this far apart, such as 4w or 7d.")

    def __post_init__(self) -> None:
        if isinstance(self.as_of, date):
            object.__setattr__(self, "as_of", (self.as_of,))
        super().__post_init__()
        dates = tuple(text.strip() for listed in self.as_of for text in listed.split(","))
        object.__setattr__(self, "as_of", dates)
        if self.as_of and self.every is not None:
            raise StreamprocError("Give the dates with --as-of or with --every, and not both.")
        if self.every is not None and not re.fullmatch(r"[1-9][0-9]{0,3}[wd]", self.every):
            raise StreamprocError(
                f"--every must be a number of weeks or days, such as 4w or 7d, not {self.every!r}."
            )

    @property
    def step_days(self) -> int | None:
        """The days between two dates of ``--every``."""
        if self.every is None:
            return None
        return int(self.every[:-1]) * (7 if self.every.endswith("w") else 1)


@dataclass(frozen=True, kw_only=True)
class Compute(Group):
    """Where an analysis runs, and keeps its temporary files. Neither changes the result."""

    scheduler: str | None = setting(None, "Run on a Dask cluster: tcp://HOST:PORT.")
    scratch: Path | None = setting(
        None, "Folder for temporary files. With --scheduler, one that its workers share."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler is None:
            return
        if not re.fullmatch(r"(tcp|tls)://[^/@\s]+:[0-9]{1,5}", self.scheduler):
            raise StreamprocError("--scheduler must be tcp://HOST:PORT or tls://HOST:PORT.")
        if self.scratch is None:
            raise StreamprocError(
                "--scheduler needs --scratch: a folder that this machine and every Dask worker "
                "have under the same path."
            )


@dataclass(frozen=True)
class Analysis:
    """The groups that `analyze`, `replay` and the nightly job all need."""

    model: Model
    study: Study
    learning: Learning
    input: Input
    compute: Compute = field(default_factory=Compute)
