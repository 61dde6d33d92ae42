"""The files in exports/, which have the forms of real exports, and the advice that they get."""

import bz2
import gzip
import json
import lzma
import re
import shlex
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from streamproc.errors import StreamprocError

FOLDER = Path(__file__).parent / "exports"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))
T = 1704708000


def keywords(words):
    pairs = zip(words[::2], words[1::2], strict=True)
    return {flag[2:].replace("-", "_"): value for flag, value in pairs}


def expected(case):
    return {(a, b, datetime.fromisoformat(time).timestamp()) for a, b, time in case["contacts"]}


def case_of(file):
    return next(case for case in CASES if case["files"] == [file])


def refusal(read, log, **options):
    with pytest.raises(StreamprocError) as caught:
        read(log, **options)
    return str(caught.value)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_an_export_is_read_rightly_or_refused_with_what_settles_it(read, case):
    try:
        log = read([FOLDER / name for name in case["files"]], **keywords(case["options"]))
    except StreamprocError as error:
        assert "error_names" in case, error
        assert case["error_names"] in str(error)
    else:
        assert set(log.contacts) == expected(case)
        assert log.rows == case.get("rows", log.rows)


@pytest.mark.parametrize(
    ("file", "advised"),
    [
        ("exchange_export.csv", "--source Sender"),
        ("time_first_unix.tsv", "--source 2 --target 3 --time 1"),
        ("weight_then_relative.edges", "--source 1 --target 2 --time 4"),
        ("asterisk_custom.csv", "--source 2 --target 3 --time 9"),
    ],
)
def test_naming_the_columns_settles_a_doubt(read, file, advised):
    case = case_of(file)
    options = keywords(case["options"])
    message = refusal(read, FOLDER / file, **options)
    assert all(flag in message for flag in advised.split()[::2])
    if "Leave out --format" in message:
        options |= {"format": None, "where": "14=ANSWERED"}
    log = read(FOLDER / file, **options | keywords(advised.split()))
    assert set(log.contacts) == expected(case)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("140 1157 1232\n160 1157 1191\n500 1159 1157\n", "column 1 looks more like"),
        ("9000 1157 1232\n160 1232 1191\n500 1159 1157\n", "column 1 looks more like"),
        ("1 2 1\n2 3 5\n", "like weights"),
        (f"{T},447700900001,447700900002\n", "column 1 holds times"),
        ("2024-01-08,10:00,447700900001,447700900002\n", "column 1 holds times"),
        (f"a,b,{T},{T + 60}\n", "column 4 holds times"),
        ("from,to,time,date\na,b,35,2024-01-08 10:00\n", "column date holds times"),
    ],
)
def test_a_time_column_that_is_not_plausible_is_refused(read, rows, doubt):
    for options in ({}, {"time_origin": "2024-01-08"}):
        message = refusal(read, rows, **options)
        assert doubt in message
        assert "--time-origin" not in message


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("from,to,timestamp,created_at", "--time 'timestamp' or --time 'created_at'"),
        ("from,to,time,to", "--target '2' or --target '4'"),
    ],
)
def test_two_candidates_for_a_role_are_refused(read, header, advice):
    log = f"{header}\na,b,{T},{T}\n"
    assert advice in refusal(read, log)
    assert read(log, **keywords(shlex.split(advice)[:2])).contacts == [("a", "b", T)]


def test_two_candidates_in_an_event(read, feed):
    unclear = {"source": "SMTP", "sender": "a", "to": "b", "time": T}
    clear = {"sender": "c", "source": "a", "target": "b", "time": T}
    assert "--source 'sender'" in refusal(read, json.dumps(unclear))
    assert feed(unclear, clear).rejects == [(0, "ambiguous_field")]
    for found in (feed(clear), read(json.dumps(clear)), feed(unclear, source="sender")):
        assert found.contacts == [("a", "b", T)]


EVENT = {"from": "a", "to": "b", "time": T}
DOCUMENTS = {
    "an array": json.dumps([EVENT, EVENT]),
    "a page on one line": json.dumps({"page": 1, "data": {"calls": [EVENT, EVENT]}}),
    "a long page": json.dumps({"calls": [EVENT | {"note": "x" * 600_000}] * 2}),
    "events over several lines": json.dumps(EVENT, indent=2) * 2,
}


def piped(command, content):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def after_jq(read, content, **options):
    advice = refusal(read, content, **options).split("Convert it with: ")[1]
    return read(piped(shlex.split(advice), content), **options)


@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_advised_jq_program_works(read, form):
    assert after_jq(read, DOCUMENTS[form].encode()).contacts == [("a", "b", T)] * 2


def test_the_advised_jq_program_works_on_exports(read):
    assert after_jq(read, (FOLDER / "api_page.json").read_bytes()).used > 1
    case = case_of("kcat_envelope.jsonl")
    log = after_jq(read, (FOLDER / case["files"][0]).read_bytes(), **keywords(case["options"]))
    assert set(log.contacts) == expected(case)


@pytest.mark.parametrize(
    "compress", [bz2.compress, lzma.compress, lambda text: gzip.compress(gzip.compress(text))]
)
def test_the_advised_unpacker_works(read, compress):
    packed = compress(f"a,b,{T}\n".encode())
    command = re.search(r"with (\w*cat)", refusal(read, packed))[1]
    assert read(piped([command], packed)).contacts == [("a", "b", T)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_the_advised_encoding_works(read, encoding):
    log = f"from,to,time\na,b,{T}\n".encode(encoding)
    advised = re.search(r"--encoding ([\w-]+)", refusal(read, log))[1]
    assert read(log, encoding=advised).contacts == [("a", "b", T)]


def test_no_encoding_is_advised_for_what_none_would_mend(read):
    assert "--encoding" not in refusal(read, f"a,b,{T}\n".encode("utf-32"))


@pytest.mark.parametrize(
    "time", ["08/01/24 10:00", "8.1.2024 10:00:00", "8/1/2024 10:00 AM", "Mon 08/01/24 11:00 CET"]
)
def test_the_advised_order_of_day_and_month_works(read, feed, time):
    log = f"from;to;time\na;b;{time}\n"
    message = refusal(read, log)
    assert "--time-format day-first" in message
    for form in ["day-first", *re.findall("'(%d.*?)'", message)]:
        assert read(log, time_format=form).contacts == [("a", "b", T)]
        assert feed(EVENT | {"time": time}, time_format=form).contacts == [("a", "b", T)]
    assert read(log, time_format="month-first").contacts == [("a", "b", T + 206 * 86_400)]


def test_the_advice_for_one_persons_log_works(read):
    options = {"target": "number", "owner": "me"}
    advice = refusal(read, FOLDER / "my_phone.csv", **options).split("Add ")[1]
    log = read(FOLDER / "my_phone.csv", **options | keywords(shlex.split(advice)))
    assert log.table["a", "direction"].rows() == [
        ("2025550101", 1),
        ("2025550102", 2),
        ("2025550101", 2),
    ]


def test_the_advice_for_asterisk_works(read):
    log = read(FOLDER / "after_a_menu.csv", "Asia/Tokyo", format="asterisk", input_timezone="UTC")
    assert (log.contacts, log.rejected) == ([("201", "202", T)], {"unanswered": 2})


def test_a_column_of_clocks_needs_one_of_dates(read):
    log = "date,time,from,to\n{},10:00,a,b\n".format
    assert "no dates beside them" in refusal(read, log("45299"))
    assert read(log("2024-01-08")).contacts == [("a", "b", T)]
    assert read(log("24-01-08"), time_format="%y-%m-%d %H:%M").contacts == [("a", "b", T)]


def test_int96_is_utc_unless_another_zone_is_given(read):
    def first(**options):
        return read(FOLDER / "spark_int96", "Europe/Paris", **options).contacts[0][2]

    assert (first(), first(input_timezone="Europe/Paris")) == (T, T - 3600)


def test_a_zone_in_the_header(read, feed):
    log = "from,to,{}\na,b,2024-01-08 10:00\n".format
    assert read(log("startUtc"), "Asia/Tokyo", time="3").contacts == [("a", "b", T)]
    event = {"from": "a", "to": "b", "at_utc": "2024-01-08 10:00"}
    assert feed(event, timezone="Asia/Tokyo", time="at_utc").contacts == [("a", "b", T)]
    for name in ("Time (UTC+01:00)", "Time (CET)"):
        assert "--input-timezone" in refusal(read, log(name), time="3")
        found = read(log(name), time="3", input_timezone="Europe/Paris")
        assert found.contacts == [("a", "b", T - 3600)]


def test_a_log_with_no_contact_says_why(read):
    log = f"from,to,time,type\na,b,{T},voice\na,c,{T},sms\nd,d,{T},voice\n"
    assert read(log).why_empty is None
    assert read("").why_empty == "The log has no rows."
    for options, reason in [
        ({"where": "type=call"}, "3 left out by --where 'type=call'."),
        (
            {"where": "type=call"},
            "values of type: 'voice', 'sms'.",
        ),
        ({"since": "2025-01-01"}, "3 left out by --since. The log runs from 2024-01-08 to"),
        ({"exclude": ["a"]}, "2 left out by --exclude.\n  1 rejected as self"),
    ]:
        assert reason in read(log, **options).why_empty
