"""Avro records, from a feed or a container file, as dicts. Needs the extra `avro`."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from io import BytesIO
from typing import IO, Any

import fastavro
from fastavro.read import LOGICAL_READERS

# An instant is left as its number, which is quicker to read and whose size tells its unit.
_LEFT_AS_WRITTEN = ("timestamp-millis", "timestamp-micros", "timestamp-nanos", "uuid")
_WALL_CLOCKS = {  # Debezium's names for the types that Avro calls local.
    "io.debezium.time.Timestamp": "local-timestamp-millis",
    "io.debezium.time.MicroTimestamp": "local-timestamp-micros",
    "io.debezium.time.NanoTimestamp": "local-timestamp-nanos",
}
LOGICAL_READERS.setdefault(
    "long-local-timestamp-nanos",
    lambda count, *schemas: datetime(1970, 1, 1) + timedelta(microseconds=count // 1000),
)


class AvroDecoder:
    """Decodes the records of one schema. Raises ValueError if the schema is not valid.

    Parameters
    ----------
    schema
        The writer's schema, as JSON.
    references
        The schemas of the types that it names, each after those that it names itself.
    """

    def __init__(self, schema: str, references: Sequence[str] = ()) -> None:
        named: dict[str, Any] = {}
        try:
            for text in references:
                fastavro.parse_schema(json.loads(text, object_hook=_adjusted), named)
            parsed = json.loads(schema, object_hook=_adjusted)
            # fastavro keeps the named types with a record only, so a union is put inside one.
            self._is_wrapped = not (isinstance(parsed, dict) and parsed.get("type") == "record")
            if self._is_wrapped:
                field = {"name": "value", "type": parsed}
                parsed = {"type": "record", "name": "streamproc_wrapper", "fields": [field]}
            self._schema = fastavro.parse_schema(parsed, named)
        except Exception as error:
            raise ValueError(f"it is not valid Avro ({error}).") from None

    def read(self, stream: IO[bytes]) -> Any:
        """The next record of a stream."""
        record: Any = fastavro.schemaless_reader(stream, self._schema, None)
        return record["value"] if self._is_wrapped else record

    def decode(self, body: bytes) -> Any:
        """The one record that these bytes hold, or None if they are damaged."""
        stream = BytesIO(body)
        try:
            record = self.read(stream)
        except Exception:  # Damage shows as many kinds of error, none of them fastavro's own.
            return None
        return record if stream.tell() == len(body) else None


def container_records(file: Any) -> Iterator[Any]:
    """The records of an Avro container file."""
    blocks: Any = fastavro.block_reader(file)
    decoder = AvroDecoder(blocks.metadata["avro.schema"])
    for block in blocks:
        for _ in range(block.num_records):
            yield decoder.read(block.bytes_)


def _adjusted(node: dict[str, Any]) -> dict[str, Any]:
    """One object of a schema, with the logical type that its values are to be read by."""
    if node.get("logicalType") in _LEFT_AS_WRITTEN:
        del node["logicalType"]
    if local := _WALL_CLOCKS.get(str(node.get("connect.name"))):
        node["logicalType"] = local
    return node
