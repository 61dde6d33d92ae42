"""Protobuf messages as dicts, from the registry's descriptors. Needs the extra `protobuf`."""

import base64
import importlib
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from google.protobuf import (  # type: ignore[import-untyped]
    descriptor_pb2,
    descriptor_pool,
    message_factory,
)
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

Convert = Callable[[Any], Any]

# Registries take these imports for granted, and do not serve them.
_ASSUMED_FILES = ("confluent/", "google/type/")
_ASSUMED_TYPES = ("confluent.", "google.type.")
_WELL_KNOWN = "google/protobuf/"


class ProtobufDecoder:
    """Decodes the messages of one schema. Raises ValueError if the schema is not valid.

    Parameters
    ----------
    schema
        The descriptor of a .proto file, in Base64.
    references
        The same for the files that it imports, by their names.
    is_wanted
        Tells by a field's name whether it is worth converting.
    """

    def __init__(
        self, schema: str, references: dict[str, str], is_wanted: Callable[[str], bool]
    ) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        self._added: set[str] = set()
        self._references = references
        self._is_wanted = is_wanted
        self._converter = cache(self._new_converter)
        self._by_indexes: dict[bytes, tuple[Convert, Convert]] = {}
        try:
            self._file = _parse_descriptor(schema)
            self._add("streamproc/value.proto", self._file)
        except (DecodeError, TypeError, ImportError, KeyError) as error:
            raise ValueError(f"its descriptor or an import is not valid ({error}).") from None

    def _add(self, name: str, file: Any) -> None:
        """Add a file to the pool, after those that it imports."""
        self._added.add(name)
        file.name = name
        for imported in file.dependency:
            if imported not in self._added:
                self._add(imported, self._imported(imported))
        if any(
            one.startswith(_ASSUMED_FILES) and one not in self._references
            for one in file.dependency
        ):
            _treat_assumed_types_as_bytes(file.message_type)
        self._pool.Add(file)

    def _imported(self, name: str) -> Any:
        if name.startswith(_WELL_KNOWN):
            stem = name.removeprefix(_WELL_KNOWN).removesuffix(".proto")
            module = importlib.import_module(f"google.protobuf.{stem}_pb2")
            return descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        if name.startswith(_ASSUMED_FILES) and name not in self._references:
            return descriptor_pb2.FileDescriptorProto()
        return _parse_descriptor(self._references[name])

    def decode(self, body: bytes) -> Any:
        """The wanted fields of one message, or None if it is damaged.

        The body starts with the place of its type in the file: a count, and that many indexes,
        each a zigzag varint. A count of zero stands for the first type.
        """
        try:
            start = 1 if body[0] == 0 else _read_indexes(body)[1]
            parse, convert = self._by_indexes.get(body[:start]) or self._message_type(body[:start])
            return convert(parse(body[start:]))
        except (DecodeError, LookupError, ValueError):
            return None

    def _message_type(self, prefix: bytes) -> tuple[Convert, Convert]:
        names = [self._file.package] if self._file.package else []
        types = self._file.message_type
        for index in _read_indexes(prefix)[0] or [0]:
            names.append(types[index].name)
            types = types[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(".".join(names))
        parse = message_factory.GetMessageClass(descriptor).FromString
        self._by_indexes[prefix] = parse, self._converter(descriptor)
        return self._by_indexes[prefix]

    def _new_converter(self, descriptor: Any) -> Convert:
        if descriptor.full_name in ("google.protobuf.Timestamp", "google.protobuf.Duration"):
            return attrgetter("seconds")
        if descriptor.file.name == "google/protobuf/wrappers.proto":
            return attrgetter("value")
        wanted = [
            (field.name, field.has_presence, self._field_converter(field))
            for field in descriptor.fields
            if self._is_wanted(field.name)
        ]

        def convert(message: Any) -> dict[str, Any]:
            record = {}
            for name, may_be_unset, change in wanted:
                if not may_be_unset or message.HasField(name):
                    value = getattr(message, name)
                    record[name] = change(value) if change else value
            return record

        return convert

    def _field_converter(self, field: Any) -> Convert | None:
        """None if the field's value needs no change."""
        kind = field.message_type
        if kind and kind.GetOptions().map_entry:
            change = self._field_converter(kind.fields_by_name["value"])
            return (
                (lambda entries: {key: change(entries[key]) for key in entries}) if change else dict
            )
        one: Convert | None = None
        if kind:  # Looked up late, since a type may contain itself.
            one = lambda message: self._converter(kind)(message)  # noqa: E731
        elif field.enum_type:
            names = {value.number: value.name for value in field.enum_type.values}
            one = lambda number: names.get(number, number)  # noqa: E731
        if field.is_repeated:
            return (lambda values: list(map(one, values))) if one else list
        return one


def _parse_descriptor(text: str) -> Any:
    if "{" in text or ";" in text:
        raise ValueError("the registry sent .proto text. It must support format=serialized.")
    return descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text))


def _treat_assumed_types_as_bytes(messages: Any) -> None:
    """So that a message can be read without the files that define some of its fields."""
    for message in messages:
        for field in message.field:
            if field.type_name.lstrip(".").startswith(_ASSUMED_TYPES):
                field.ClearField("type_name")
                field.type = field.TYPE_BYTES
        _treat_assumed_types_as_bytes(message.nested_type)


def _read_indexes(body: bytes) -> tuple[list[int], int]:
    """The indexes that start a body, and how many bytes they take."""
    numbers: list[int] = []
    number = shift = 0
    for place, byte in enumerate(body[:100]):
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            if number & 1:
                break  # Negative
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return numbers[1:], place + 1
    raise ValueError("not a list of indexes")
