"""A basis and its file format."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from streamproc.arrays import Floats
from streamproc.errors import StreamprocError
from streamproc.maths.entropy import ChanceEntropy
from streamproc.outlook import BUILT_IN_OUTLOOK, OutlookModel
from streamproc.units import HOURS

FORMAT = 1

_Profile = Annotated[
    list[Annotated[float, msgspec.Meta(ge=0, le=1e100)]],
    msgspec.Meta(min_length=HOURS, max_length=HOURS),
]


class _Layer(msgspec.Struct):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    profile: _Profile


class _File(msgspec.Struct):
    layers: Annotated[list[_Layer], msgspec.Meta(min_length=2, max_length=8)]
    population: _Profile | None = None
    method: str = "file"
    format: int = FORMAT
    # A release that knows no outlook ignores this field, so it needs no new format.
    outlook: OutlookModel | msgspec.UnsetType = msgspec.UNSET


def _distribution(columns: Floats) -> Floats:
    """Scale each column to sum to 1, with no hour at exactly 0."""
    raised = np.maximum(columns, 1e-12)
    return np.ascontiguousarray(raised / raised.sum(axis=0))


@dataclass(frozen=True)
class Basis:
    """A named weekly profile for each layer, the population's profile, and the outlook model.

    The numbers are kept as given and scaled on use, so a basis that is saved and loaded again
    gives the same results to the last bit.
    """

    _file: _File

    @classmethod
    def of(cls, names: Sequence[str], profiles: Floats, population: Floats, method: str) -> Self:
        """A basis with the built-in outlook model.

        Parameters
        ----------
        names
            The name of each layer.
        profiles
            168 rows, and a column for each layer.
        population
            The weekly profile of all contacts.
        method
            How the layers were made. See `method`.
        """
        layers = [_Layer(name, row) for name, row in zip(names, profiles.T.tolist(), strict=True)]
        return cls(_File(layers, population.tolist(), method))

    @classmethod
    def from_json(cls, content: Any, origin: str = "The basis") -> Self:
        """Check the decoded content of a basis file, and make a basis of it.

        Parameters
        ----------
        content
            What `to_json` gives. Only ``layers`` is required.
        origin
            What error messages call it.
        """
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise StreamprocError(
                f"{origin} has format {content['format']!r}, and this streamproc reads {FORMAT}. "
                "Upgrade streamproc."
            )
        try:
            file = msgspec.convert(content, _File)
        except msgspec.ValidationError as error:
            advice = (
                "Remove its outlook to use the built-in model."
                if "$.outlook" in str(error)
                else f"It needs 2 to 8 layers, each with a name and a profile of {HOURS} numbers, "
                "none negative."
            )
            raise StreamprocError(f"{origin} is not valid: {error}. {advice}") from None
        if len({layer.name for layer in file.layers}) < len(file.layers):
            raise StreamprocError(f"{origin} has two layers of one name. Rename one.")
        if not all(any(layer.profile) for layer in file.layers):
            raise StreamprocError(f"{origin} has a layer whose profile is all zeros. Remove it.")
        return cls(file)

    @classmethod
    def load(cls, path: "str | Path | Basis") -> "Basis":
        """Read a basis file.

        Parameters
        ----------
        path
            The file. A basis is returned as it is.
        """
        if isinstance(path, Basis):
            return path
        try:
            content = msgspec.json.decode(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise StreamprocError(
                f"Cannot read the basis {path}: {error}. Give a basis.json, as `analyze` writes it."
            ) from None
        return cls.from_json(content, f"The basis {path}")

    def with_outlook(self, model: OutlookModel) -> Self:
        """The same layers with an outlook model. A different model gives a different version.

        Parameters
        ----------
        model
            The model. The built-in one is not written to the file.
        """
        if model == self.outlook:
            return self
        stored = msgspec.UNSET if model == BUILT_IN_OUTLOOK else model
        return type(self)(msgspec.structs.replace(self._file, outlook=stored))

    def with_population(self, population: Floats) -> Self:
        """The same layers and outlook model with another population.

        Parameters
        ----------
        population
            The contacts in each of the 168 hours of the week, on any scale.
        """
        profile = np.asarray(population, np.float64).tolist()
        return type(self)(msgspec.structs.replace(self._file, population=profile))

    def to_json(self) -> dict[str, Any]:
        """The content of the basis file."""
        return {"version": self.version, **msgspec.to_builtins(self._file)}

    def __repr__(self) -> str:
        return f"<Basis {self.version} ({self.method}): {', '.join(self.names)}>"

    @property
    def method(self) -> str:
        """``recurrent``, ``paper``, ``calendar``, ``built-in`` or ``file``."""
        return self._file.method

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each layer."""
        return tuple(layer.name for layer in self._file.layers)

    @cached_property
    def profiles(self) -> Floats:
        """``H``: 168 rows, and a column for each layer that sums to 1."""
        return _distribution(np.array([layer.profile for layer in self._file.layers]).T)

    @cached_property
    def population(self) -> Floats:
        """The weekly profile from which shuffled contacts are drawn."""
        given = self._file.population
        return _distribution(self.profiles.mean(axis=1) if given is None else np.array(given))

    @property
    def outlook(self) -> OutlookModel:
        """The file's outlook model, or the built-in one if it has none."""
        return self._file.outlook or BUILT_IN_OUTLOOK

    @cached_property
    def version(self) -> str:
        """A digest of the layers, the population and the file's outlook model, if it has one.

        For calendar layers it starts with the method, so that a message shows that its layers
        were not learnt.
        """
        content: list[Any] = [self._file.layers, self._file.population]
        if self._file.outlook:
            content.append(self._file.outlook.vector.tolist())
        digest = hashlib.sha256(msgspec.msgpack.encode(content)).hexdigest()[:10]
        return f"{self.method}-{digest}" if self.is_calendar else digest

    @property
    def is_calendar(self) -> bool:
        """Whether the calendar fixed the layers, so that they were neither learnt nor given."""
        return self.method in ("calendar", "built-in")

    @cached_property
    def chance_entropy(self) -> ChanceEntropy:
        """The entropy that a tie would have if its contacts were drawn from the population."""
        return ChanceEntropy(self.profiles, self.population)
