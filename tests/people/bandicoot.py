"""The indicators that bandicoot defines as we do, computed by bandicoot."""

import inspect
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module
from unittest import mock

import polars as pl


def _format_arguments(names, _star, _stars, defaults, formatvalue=lambda value: f"={value!r}"):
    values = [""] * (len(names) - len(defaults or ())) + [formatvalue(v) for v in defaults or ()]
    return f"({', '.join(name + value for name, value in zip(names, values, strict=True))})"


@cache
def library():
    """Its last release calls two functions that Python 3.11 removed, while it is imported."""
    with (
        mock.patch.object(
            inspect, "getargspec", lambda f: inspect.getfullargspec(f)[:4], create=True
        ),
        mock.patch.object(inspect, "formatargspec", _format_arguments, create=True),
    ):
        return import_module("bandicoot")


def distinct(calls):
    """One call for each tie and second, since bandicoot counts repeats and we do not."""
    ends = pl.min_horizontal("source", "target"), pl.max_horizontal("source", "target")
    key = pl.concat_str(*ends, "time", separator=" ")
    return calls.filter(key.is_first_distinct(), pl.col("source") != pl.col("target"))


def indicators(calls):
    """A row for each person, from ``source``, ``target``, ``time`` and ``duration``."""
    bandicoot = library()
    records = defaultdict(list)
    for source, target, time, duration in calls["source", "target", "time", "duration"].rows():
        when = datetime(1970, 1, 1) + timedelta(seconds=time)
        for person, way, other in (source, "out", target), (target, "in", source):
            records[person].append(
                bandicoot.Record("call", way, other, when, duration, bandicoot.core.Position())
            )
    rows = []
    for person in sorted(records):
        user = bandicoot.User()
        user.records = records[person]
        rows.append({"id": person} | _row(bandicoot.individual, user))
    return pl.DataFrame(rows)


def _row(individual, user):
    def of(indicator, **options):
        return indicator(user, groupby=None, interaction="call", **options)["allweek"]["allday"][
            "call"
        ]

    ties = of(individual.number_of_contacts)
    contacts = of(individual.number_of_interactions)
    return {
        "ties": ties,
        "contacts": contacts,
        "sent": of(individual.number_of_interactions, direction="out"),
        "received": of(individual.number_of_interactions, direction="in"),
        "duration_seconds": round(of(individual.call_duration)["mean"] * contacts),
        "evenness": of(individual.entropy_of_contacts, normalize=True) if ties > 1 else None,
        # It divides the number of those ties by the number of contacts.
        "core_ties": round(of(individual.percent_pareto_interactions) * contacts),
    }
