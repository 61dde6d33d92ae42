"""The rate of a feed in each of the registry's formats, beside that of plain JSON.

The registry is the tests' stand-in. Run it as: python -m benchmarks.reading_formats [--events N]
"""

import argparse
import json
import time

from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from benchmarks.reading import ZONE, make_log
from streamproc import Processor
from streamproc.reading import EventReader
from streamproc.settings import Input
from tests.reading.registry import StandIn, message_classes

BATCH = 20_000
AVRO = {
    "type": "record",
    "name": "Call",
    "fields": [
        {"name": "source", "type": "string"},
        {"name": "target", "type": "string"},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
PROTOBUF = """name: "call.proto" syntax: "proto3" message_type { name: "Call"
    field { name: "source" number: 1 type: TYPE_STRING }
    field { name: "target" number: 2 type: TYPE_STRING }
    field { name: "time" number: 3 type: TYPE_INT64 } }"""


def encoded(events: list[dict], registry: StandIn) -> dict[str, list[bytes]]:
    client = registry.client()
    conf = {"subject.name.strategy.type": "TOPIC"}
    context = SerializationContext("calls", MessageField.VALUE)
    call = message_classes(PROTOBUF)("Call")
    avro = AvroSerializer(client, json.dumps(AVRO), conf=conf)
    protobuf = ProtobufSerializer(call, client, conf)
    json_schema = JSONSerializer('{"title": "Call", "type": "object"}', client, conf=conf)
    return {
        "JSON": [json.dumps(event).encode() for event in events],
        "JSON Schema": [json_schema(event, context) for event in events],
        "Avro": [avro(event, context) for event in events],
        "Protobuf": [protobuf(call(**event), context) for event in events],
    }


def rate(values: list[bytes], options: Input, with_engine: bool) -> float:
    """Events for each second of processor time."""
    reader = EventReader(options, ZONE)
    with Processor(timezone=ZONE) as processor:
        began = time.process_time()
        for start in range(0, len(values), BATCH):
            batch = values[start : start + BATCH]
            events = reader.read(batch, time.time(), [()] * len(batch))
            assert len(events.contacts) == len(batch)
            if with_engine:
                processor.process(events.contacts)
        return len(values) / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=60_000)
    count = parser.parse_args().events
    log = make_log(count // 20).sample(count, with_replacement=True, seed=0)  # 20 contacts a tie
    seconds = make_log(count)["time"]
    registry = StandIn()
    feeds = encoded(log.with_columns(time=seconds * 1000).to_dicts(), registry)
    print(f"{'Events a CPU second':20}{'reading alone':>20}{'with the engine':>20}")
    plain = None
    for name, values in feeds.items():
        options = Input(schema_registry=None if name == "JSON" else registry.url)
        rates = [max(rate(values, options, engine) for _ in range(3)) for engine in (False, True)]
        plain = plain or rates
        pairs = zip(rates, plain, strict=True)
        print(f"{name:20}" + "".join(f"{one:14,.0f} {one / base:5.2f}" for one, base in pairs))
    registry.close()


if __name__ == "__main__":
    main()
