"""The files that follow from the declarations of the measures.

After a change to a declaration, run ``python -m tests.measures.published`` to write them again.
"""

import json
from pathlib import Path

import polars as pl

from streamproc import Processor
from streamproc.measures import TIE_TOPICS, TIME, all_columns, basis_topics, topic_columns

ROOT = Path(__file__).parents[2]
TOPICS = {
    "layers": (
        "Layers of a tie",
        "How the tie's contacts divide among the layers. "
        "The tie is a member of those with a positive share.",
    ),
    "regularity": ("Regularity of a tie", "The timing of the tie's contacts."),
    "multiplexity": ("Multiplexity of a tie", "How evenly the tie spreads over the layers."),
}
IDS = {"a": "The id that sorts first by code point.", "b": "The other id."}
BASIS = "The version of the basis that was used: a key of the topic basis."
PAGE = """# Columns

Each row of the table of ties has these columns, and [methods](methods.md) defines them. Lists are
in `details.parquet`, and the others in `ties.parquet`. A message holds the columns by layer in one
object, named in brackets. A column with no topic depends on the result's date, so only tables and
pages show it.

| Column | Type | Topic | Meaning |
|---|---|---|---|
"""


def json_type(dtype, column):
    if isinstance(dtype, pl.List):
        return {"type": "array", "items": json_type(dtype.inner, column)}
    if isinstance(dtype, pl.Struct):
        fields = {field.name: json_type(field.dtype, column) for field in dtype.fields}
        return {"type": "object", "required": list(fields), "properties": fields}
    if dtype.is_temporal():
        return {"type": "string", "format": "date-time" if dtype == TIME else "date"}
    if not dtype.is_numeric():
        return {"type": "boolean" if dtype == pl.Boolean else "string"}
    limits = {"minimum": column.minimum, "maximum": column.maximum}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    return {"type": "integer" if dtype.is_integer() else "number", **limits}


def json_field(column):
    field = json_type(column.dtype, column)
    if column.nullable:
        field["type"] = [field["type"], "null"]
    if not column.by_layer:
        return field | {"description": column.meaning}
    return {
        "type": "object",
        "additionalProperties": field,
        "minProperties": 2,
        "maxProperties": 8,
        "description": f"By layer name. {column.meaning}",
    }


def json_schema(topic):
    fields = {name: {"type": "string", "description": meaning} for name, meaning in IDS.items()}
    fields |= {column.field: json_field(column) for column in topic_columns(topic)}
    if topic in basis_topics():
        fields["basis"] = {"type": "string", "description": BASIS}
    title, description = TOPICS[topic]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        "description": description,
        "type": "object",
        "required": list(fields),
        "properties": fields,
    }


def examples():
    """By topic, the message of a tie with five contacts."""
    found = {}
    times = ["08T10:00", "09T10:30", "10T09:15", "11T10:45", "13T19:30"]
    people = [("ann", "bo"), ("ann", "bo"), ("bo", "ann"), ("ann", "bo"), ("bo", "ann")]
    events = [
        {"source": source, "target": target, "time": f"2024-01-{time}Z"}
        for (source, target), time in zip(people, times, strict=True)
    ]

    def keep(topic, keys, values):
        found[topic] = json.loads(values[0])

    with Processor(timezone="Europe/Helsinki", sink=keep) as processor:
        processor.process(events)
    return {topic: found[topic] for topic in TIE_TOPICS}


def table_row(column):
    field = json_type(column.dtype, column)
    kind = field.get("format", field["type"]).replace("array", "list").replace("date-", "")
    kind += " or null" if column.nullable else ""
    name = f"`{column.name}_<layer>` (`{column.field}`)" if column.by_layer else f"`{column.name}`"
    topics = "all" if column.topics == TIE_TOPICS else "".join(f"`{t}`" for t in column.topics)
    return f"| {name} | {kind} | {topics} | {column.meaning} |\n"


def columns_page():
    ids = [f"| `{name}` | string | all | {meaning} |\n" for name, meaning in IDS.items()]
    return "".join([PAGE, *ids, *map(table_row, all_columns())])


def json_text(content, indent=""):
    """JSON with a line for each field."""
    lines = [
        f'{indent}  "{key}": {json_text(value, "  ") if key == "properties" else json.dumps(value)}'
        for key, value in content.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def declared_files():
    """By path, the text that the declarations alone decide."""
    schemas = {f"topics/schemas/{t}.json": json_text(json_schema(t)) + "\n" for t in TIE_TOPICS}
    return schemas | {"docs/columns.md": columns_page()}


if __name__ == "__main__":
    for path, text in declared_files().items():
        (ROOT / path).write_text(text)
    for topic, example in examples().items():
        (ROOT / f"topics/examples/{topic}.json").write_text(json_text(example) + "\n")
