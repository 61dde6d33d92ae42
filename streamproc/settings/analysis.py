"""The settings of an analysis: its basis, and the ties that it covers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from streamproc.settings.group import Group, setting
from streamproc.settings.input import Input
from streamproc.settings.model import Model

BasisMethod = Literal["recurrent", "paper"]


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


@dataclass(frozen=True)
class Analysis:
    """The groups that `analyze`, `replay` and the nightly job all need."""

    model: Model
    study: Study
    learning: Learning
    input: Input
