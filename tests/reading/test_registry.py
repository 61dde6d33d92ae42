"""Avro, Protobuf and JSON Schema from confluent-kafka's serialisers, and Avro files.

The registry is a stand-in. No real one runs in these tests.
"""

import gzip
import io
import json
import random
import shutil
import ssl
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import duration_pb2, timestamp_pb2, wrappers_pb2
from google.type import money_pb2

from streamproc.errors import StreamprocError
from streamproc.reading import EventReader, RegistryUnavailable
from streamproc.settings import Input
from tests.reading.registry import StandIn, message_classes

T = 1704708000
EVENT = {"source": "a", "target": "b", "time": T}
CONTACT = ("a", "b", T, 1)
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(name, kind="long", **more):
    return {"type": kind, "logicalType": name, **more}


CALL = record("Call", source="string", target="string", time="long")
proto = message_classes(
    """name: "party.proto" package: "tel" syntax: "proto3"
    message_type { name: "Party" field { name: "number" number: 1 type: TYPE_STRING } }""",
    """name: "call.proto" package: "tel" syntax: "proto3"
    dependency: ["party.proto", "google/protobuf/timestamp.proto", "google/protobuf/duration.proto",
        "google/protobuf/wrappers.proto", "google/type/money.proto"]
    message_type { name: "Plain"
        field { name: "source" number: 1 type: TYPE_STRING }
        field { name: "target" number: 2 type: TYPE_STRING }
        field { name: "time" number: 3 type: TYPE_INT64 } }
    message_type { name: "Switch" nested_type { name: "Call"
        field { name: "caller" number: 1 type_name: ".tel.Party" }
        field { name: "to" number: 2 type: TYPE_UINT64 label: LABEL_REPEATED }
        field { name: "started_at" number: 3 type_name: ".google.protobuf.Timestamp" }
        field { name: "length" number: 4 type_name: ".google.protobuf.Duration" }
        field { name: "way" number: 5 type_name: ".tel.Way" }
        field { name: "tz" number: 6 type_name: ".google.protobuf.StringValue" }
        field { name: "price" number: 7 type_name: ".google.type.Money" } } }
    enum_type { name: "Way" value { name: "OUT" number: 0 } value { name: "IN" number: 1 } }""",
    imports=[timestamp_pb2, duration_pb2, wrappers_pb2, money_pb2],
)


@pytest.fixture
def registry():
    started = StandIn()
    yield started
    started.close()


def serialise(serialiser, value):
    """A message's value and headers."""
    context = SerializationContext("calls", MessageField.VALUE, [])
    return serialiser(value, context), context.headers


def avro(registry, schema, value, **conf):
    schema = schema if isinstance(schema, Schema) else json.dumps(schema)
    return serialise(AvroSerializer(registry.client(), schema, conf=BY_TOPIC | conf), value)


def protobuf(registry, message, **conf):
    return serialise(ProtobufSerializer(type(message), registry.client(), BY_TOPIC | conf), message)


def one_of_each(registry, **conf):
    schema = json.dumps({"title": "Call", "type": "object"})
    return [
        avro(registry, CALL, EVENT, **conf),
        protobuf(registry, proto("tel.Plain")(**EVENT), **conf),
        serialise(JSONSerializer(schema, registry.client(), conf=BY_TOPIC | conf), EVENT),
    ]


def reader_of(registry, timezone="UTC", **options):
    return EventReader(Input(**{"schema_registry": registry.url} | options), timezone)


def read_all(reader, messages):
    values, headers = zip(*messages, strict=True)
    return reader.read(values, T, headers)


@pytest.mark.parametrize("conf", [{}, {"schema.id.serializer": header_schema_id_serializer}])
def test_the_three_formats_and_plain_json_mix_on_a_topic(registry, conf):
    messages = [*one_of_each(registry, **conf), (json.dumps(EVENT).encode(), ())] * 2
    assert bool(messages[0][1]) == bool(conf)
    reader = reader_of(registry)
    found = read_all(reader, messages)
    assert (found.contacts.rows(), found.rejects) == ([CONTACT] * 8, [])
    assert sorted(found.indexes) == list(range(8))
    registry.failure = 500  # Each schema is fetched once.
    assert read_all(reader, messages).contacts.height == 8


def test_each_record_is_read_by_its_own_version(registry):
    new = record("Call", time="long", length=["null", "int"], target="string", source="string")
    messages = [avro(registry, CALL, EVENT), avro(registry, new, EVENT | {"length": 90})]
    found = read_all(reader_of(registry, duration="length"), messages)
    assert found.contacts.rows() == [(*CONTACT, None), (*CONTACT, 90)]


@pytest.mark.parametrize(
    ("kind", "time"),
    [
        (logical("timestamp-millis"), datetime.fromtimestamp(T, UTC)),
        (["null", logical("timestamp-micros")], datetime.fromtimestamp(T, UTC)),
        (logical("timestamp-nanos"), T * 10**9),
        (logical("local-timestamp-millis"), (T + 3600) * 10**3),
        (logical("local-timestamp-nanos"), (T + 3600) * 10**9),
        ({"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}, (T + 3600) * 10**6),
        (["long", "string"], "2024-01-08T10:00:00Z"),
    ],
)
def test_avro_times_in_feeds_and_files(registry, read, kind, time):
    schema = record("Call", source="string", target="string", time=kind)
    event = EVENT | {"time": time}
    found = read_all(reader_of(registry, "Europe/Paris"), [avro(registry, schema, event)])
    assert found.contacts.rows() == [CONTACT]
    assert read(container(schema, [event]), "Europe/Paris").table.rows() == [CONTACT]


def test_avro_with_references_unions_and_nested_fields(registry):
    client = registry.client()
    party = record("tel.Party", number=["null", logical("decimal", "bytes", precision=15)])
    call = record(
        "tel.Call", caller="tel.Party", to={"type": "array", "items": "string"}, time="long"
    )
    client.register_schema("party", Schema(json.dumps(party), "AVRO"))
    needs = [SchemaReference("tel.Party", "party", 1)]
    client.register_schema("a/call", Schema(json.dumps(call), "AVRO", needs))
    union = Schema('["null", "tel.Call"]', "AVRO", [SchemaReference("tel.Call", "a/call", 1)])
    events = [{"caller": {"number": one}, "to": ["b"], "time": T} for one in (Decimal(7), None)]
    messages = [avro(registry, union, event) for event in events]
    found = read_all(reader_of(registry, source="caller.number"), messages)
    assert found.contacts.rows() == [("7", "b", T, 1)]
    assert [reject[:2] for reject in found.rejects] == [(1, "withheld")]


def test_protobuf_with_imports_nested_types_and_well_known_types(registry):
    call = proto("tel.Switch.Call")
    full = call(caller={"number": "a"}, to=[7], started_at={"seconds": T}, way="IN")
    full.MergeFrom(call(length={"seconds": 90}, tz={"value": "+01:00"}, price={"units": 1}))
    bare = call(caller={"number": "a"}, to=[7], started_at={"seconds": T})
    options = {"duration": "length", "incoming": "way=in", "timezone_column": "tz"}
    messages = [protobuf(registry, one) for one in (full, bare, call(to=[7]))]
    found = read_all(reader_of(registry, source="caller.number", **options), messages)
    assert found.contacts.rows() == [("7", "a", T, 1, 90, 60), ("7", "a", T, 2, None, None)]
    assert [reject[:2] for reject in found.rejects] == [(2, "missing_field")]


def test_a_damaged_record_is_one_reject(registry):
    good = [value for value, _ in one_of_each(registry)]
    bad = [value[:-1] for value in good] + [
        good[0] + b"x",
        good[1][:5] + b"\x02\x7e",
        b"\0\0",
        None,
    ]
    unknown = [b"\0\0\0\0\x63body", b"\0\xff\xff\xff\xffbody", b"\1" + b"?" * 20]
    found = reader_of(registry).read([*bad, *unknown, *good], T)
    assert found.contacts.rows() == [CONTACT] * 3
    assert [reject.reason for reject in found.rejects] == ["malformed"] * 7 + ["unknown_schema"] * 3


def test_any_damage_spares_the_other_records(registry):
    good = [value for value, _ in one_of_each(registry)]
    chance = random.Random(0)
    damaged = [bytearray(value) for value in good * 300]
    for value in damaged:
        value[chance.randrange(5, len(value))] = chance.randrange(256)
    found = reader_of(registry).read([*map(bytes, damaged), *good], T)
    assert sorted([*found.indexes, *(one.index for one in found.rejects)]) == list(range(903))
    assert found.contacts.filter(found.indexes >= 900).rows() == [CONTACT] * 3


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503])
def test_a_failing_registry_rejects_nothing(registry, status):
    messages = one_of_each(registry)
    reader = reader_of(registry)
    registry.failure = status
    with pytest.raises(RegistryUnavailable, match=str(status)):
        read_all(reader, messages)
    registry.failure = None
    assert read_all(reader, messages).contacts.rows() == [CONTACT] * 3


def test_a_wrong_path_or_a_stopped_registry_rejects_nothing(registry):
    messages = one_of_each(registry)
    with pytest.raises(RegistryUnavailable, match="Check the URL"):
        read_all(reader_of(registry, schema_registry=registry.url + "/typo"), messages)
    registry.close()
    with pytest.raises(RegistryUnavailable, match="cannot be reached"):
        read_all(reader_of(registry), messages)


def test_a_schema_that_cannot_be_used_rejects_nothing(registry, monkeypatch):
    messages = one_of_each(registry)
    registry.serves_descriptors = False
    with pytest.raises(RegistryUnavailable, match="format=serialized"):
        read_all(reader_of(registry), messages)
    monkeypatch.setitem(sys.modules, "streamproc.reading.avro", None)
    with pytest.raises(RegistryUnavailable, match=r"streamproc\[avro\]"):
        read_all(reader_of(registry), messages)


def test_without_the_option_a_reject_names_it(registry, feed):
    conf = {"schema.id.serializer": header_schema_id_serializer}
    values = [value for value, _ in [*one_of_each(registry), avro(registry, CALL, EVENT, **conf)]]
    assert ["--schema-registry" in one.detail for one in feed(*values).raw.rejects] == [True] * 4


def test_a_password_comes_from_a_file_or_the_environment(registry, tmp_path, monkeypatch):
    messages = one_of_each(registry)
    registry.login = "ann:open sesame"
    (tmp_path / "password").write_text("open sesame\n")
    login = {"schema_registry_user": "ann"}
    with pytest.raises(StreamprocError, match="--schema-registry-password-file"):
        reader_of(registry, **login)
    with pytest.raises(StreamprocError, match="no login") as refusal:
        reader_of(registry, schema_registry=registry.url.replace("//", "//ann:sesame@"))
    assert "sesame" not in str(refusal.value)
    from_file = reader_of(registry, **login, schema_registry_password_file=tmp_path / "password")
    monkeypatch.setenv("STREAMPROC_SCHEMA_REGISTRY_PASSWORD", "open sesame")
    for reader in (from_file, reader_of(registry, **login)):
        assert read_all(reader, messages).contacts.height == 3


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_with_a_private_authority_and_a_client_certificate(registry, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    make += " -subj /CN=registry -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    cert, key, both = (tmp_path / name for name in ("cert", "key", "both"))
    both.write_text(key.read_text() + cert.read_text())
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(both)
    tls.verify_mode = ssl.CERT_REQUIRED
    messages = one_of_each(registry)
    secure = StandIn(tls)
    secure.schemas, secure.subjects = registry.schemas, registry.subjects
    try:
        with pytest.raises(RegistryUnavailable, match="--schema-registry-ca"):
            read_all(reader_of(secure), messages)
        with pytest.raises(RegistryUnavailable):
            read_all(reader_of(secure, schema_registry_ca=cert), messages)
        reader = reader_of(secure, schema_registry_ca=cert, schema_registry_cert=both)
        assert read_all(reader, messages).contacts.height == 3
    finally:
        secure.close()


def container(schema, records, **keywords):
    file = io.BytesIO()
    fastavro.writer(file, schema, records, **keywords)
    return file.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz"])
def test_an_avro_file_is_a_log(read, codec):
    content = container(CALL, [EVENT, EVENT | {"target": "a"}] * 50, codec=codec, sync_interval=99)
    for log in (read(content), read(gzip.compress(content))):
        assert log.table.rows() == [CONTACT] * 50
        assert log.rejects == [(line, "self") for line in range(2, 101, 2)]


def test_an_avro_file_that_is_empty_or_cut_short(read):
    assert read(container(CALL, [])).rows == 0
    content = container(CALL, [EVENT] * 1000, sync_interval=99)
    for cut in (20, len(content) // 2, len(content) - 3):
        with pytest.raises(StreamprocError, match="cut short"):
            read(content[:cut])
