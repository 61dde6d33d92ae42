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


def _distribution(columns: Floats) -> Floats:
    raised = np.maximum(columns, 1e-12)
    return np.ascontiguousarray(raised / raised.sum(axis=0))


@dataclass(frozen=True)
class Basis:
    """Named weekly profiles, one a layer.

    The numbers are kept as given and scaled on use, so a basis that is saved and loaded again
    gives the same results to the last bit.
    """

    _file: _File

    @classmethod
    def of(cls, names: Sequence[str], profiles: Floats, population: Floats, method: str) -> Self:
        layers = [_Layer(name, row) for name, row in zip(names, profiles.T.tolist(), strict=True)]
        return cls(_File(layers, population.tolist(), method))

    @classmethod
    def from_json(cls, content: Any, origin: str = "The basis") -> Self:
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise StreamprocError(
                f"{origin} has format {content['format']!r}, and this streamproc reads {FORMAT}. "
                "Upgrade streamproc."
            )
        try:
            file = msgspec.convert(content, _File)
        except msgspec.ValidationError as error:
            raise StreamprocError(
                f"{origin} is not valid: {error}. It needs 2 to 8 layers, each with a name and a "
                f"profile of {HOURS} numbers, none negative."
            ) from None
        if len({layer.name for layer in file.layers}) < len(file.layers):
            raise StreamprocError(f"{origin} has two layers of one name. Rename one.")
        if not all(any(layer.profile) for layer in file.layers):
            raise StreamprocError(f"{origin} has a layer whose profile is all zeros. Remove it.")
        return cls(file)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            content = msgspec.json.decode(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise StreamprocError(
                f"Cannot read the basis {path}: {error}. Give a basis.json, as `analyze` writes it."
            ) from None
        return cls.from_json(content, f"The basis {path}")

    def to_json(self) -> dict[str, Any]:
        return {"version": self.version, **msgspec.to_builtins(self._file)}

    def __repr__(self) -> str:
        return f"<Basis {self.version} ({self.method}): {', '.join(self.names)}>"

    @property
    def method(self) -> str:
        """``recurrent``, ``paper``, ``calendar``, ``built-in`` or ``file``."""
        return self._file.method

    @cached_property
    def names(self) -> tuple[str, ...]:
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

    @cached_property
    def version(self) -> str:
        """A digest of the content. Calendar layers say what they are, since outputs carry it."""
        content = msgspec.msgpack.encode([self._file.layers, self._file.population])
        digest = hashlib.sha256(content).hexdigest()[:10]
        return f"{self.method}-{digest}" if self.is_calendar else digest

    @property
    def is_calendar(self) -> bool:
        return self.method in ("calendar", "built-in")

    @cached_property
    def chance_entropy(self) -> ChanceEntropy:
        return ChanceEntropy(self.profiles, self.population)
