"""Messages in Confluent's framing: a magic byte, a schema's id, and a record of that schema."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from uuid import UUID

import numpy as np

from streamproc.arrays import Ints
from streamproc.reading.feeds.registry import Registry, RegistryUnavailable, Schema
from streamproc.reading.fields import could_be_read
from streamproc.reading.records import STATED, RecordReader, oversized
from streamproc.reading.rows import RowOutcome, Rows
from streamproc.settings import Input

Headers = Sequence[tuple[str, bytes]]
BodyReader = Callable[[list[bytes], Ints], Rows]

_PREFIX_BYTES = [5, 17] + [0] * 254  # By first byte: 0 has a 32-bit id after it, and 1 a GUID.
_ID_HEADER = "__value_schema_id"


class FramedReader:
    """Cuts messages into rows, each by its own schema. Messages with no id are plain JSON.

    Parameters
    ----------
    options
        The input settings, which name the registry.
    records
        Picks the wanted fields out of the decoded records.
    """

    def __init__(self, options: Input, records: RecordReader) -> None:
        self._registry = Registry(options)
        self._records = records
        self._by_prefix: dict[bytes, BodyReader] = {}  # An id never changes its schema.

    def read(self, values: Sequence[bytes | None], headers: Sequence[Headers] | None) -> list[Rows]:
        if headers and any(headers):
            values = list(map(_with_id_from_header, values, headers))
        prefixes = [value[: _PREFIX_BYTES[value[0]]] if value else b"" for value in values]
        for place in oversized(values):
            prefixes[place] = b""  # The reader of plain JSON rejects it for its length.
        places: dict[bytes, list[int]] = defaultdict(list)
        for place, prefix in enumerate(prefixes):
            places[prefix].append(place)
        runs = []
        for prefix, own in places.items():
            start = len(prefix)
            is_whole = prefix and start == _PREFIX_BYTES[prefix[0]]
            read = self._reader(prefix) if is_whole else self._records.from_json
            runs.append(read([(values[place] or b"")[start:] for place in own], np.array(own)))
        return runs

    def _reader(self, prefix: bytes) -> BodyReader:
        if prefix not in self._by_prefix:
            number = int.from_bytes(prefix[1:], signed=True)
            path = f"guids/{UUID(bytes=prefix[1:])}" if prefix[0] else f"ids/{number}"
            schema = self._registry.find(path)
            if schema is None:  # Not remembered, since the id may yet be registered.
                return self._reject_all
            self._by_prefix[prefix] = self._compile(path, schema)
        return self._by_prefix[prefix]

    def _compile(self, path: str, schema: Schema) -> BodyReader:
        if schema.kind == "JSON":
            return self._records.from_json
        references = self._registry.references(schema)
        extra = "protobuf" if schema.kind == "PROTOBUF" else "avro"
        decode: Callable[[bytes], object]
        try:
            if extra == "protobuf":
                from streamproc.reading.feeds.protobuf import ProtobufDecoder

                wanted = self._records.fields | {name: name for name in STATED}
                texts = {name: one.text for name, one in references}
                decode = ProtobufDecoder(schema.text, texts, partial(could_be_read, wanted)).decode
            else:
                from streamproc.reading.avro import AvroDecoder

                decode = AvroDecoder(schema.text, [one.text for _, one in references]).decode
        except ImportError:
            raise RegistryUnavailable(
                f"The schema at {path} needs an extra. Run: pip install 'streamproc[{extra}]'"
            ) from None
        except ValueError as error:
            raise RegistryUnavailable(f"The schema at {path} cannot be used: {error}") from None
        return lambda bodies, lines: self._records.from_records(list(map(decode, bodies)), lines)

    def _reject_all(self, bodies: list[bytes], lines: Ints) -> Rows:
        rows = self._records.from_records([{}] * len(bodies), lines)
        rows.outcomes[:] = RowOutcome.UNKNOWN_SCHEMA
        return rows


def _with_id_from_header(value: bytes | None, headers: Headers) -> bytes | None:
    """The header holds the very bytes that would otherwise start the value."""
    prefix = dict(headers or ()).get(_ID_HEADER)
    return prefix + value if prefix and value is not None else value
