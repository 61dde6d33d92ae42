"""One log, saved in many ways, gives the same contacts."""

import gzip
import io
import json
import os
import sys
import threading
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from streamproc.errors import StreamprocError
from streamproc.reading.files import text

ROWS = [("Zoë", "Åke", "2024-01-08 10:00:00"), ("0770", "+44770", "2024-01-25 18:30:00")]
CONTACTS = [("+44770", "0770", 1706207400), ("Zoë", "Åke", 1704708000)]
T = 1704708000


def table(row="{},{},{}", header="source,target,time"):
    return "".join(f"{line}\n" for line in [header, *(row.format(*r) for r in ROWS)] if line)


def frame():
    return pl.DataFrame(ROWS, ["source", "target", "time"], orient="row")


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


CLEAN = table()
DATED = [(a, b, datetime.fromisoformat(time)) for a, b, time in ROWS]
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces, with a date and a clock": table("{}  {}\t{}", ""),
    "spaces and quotes": table('{} {} "{}"', "# from to time"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "accents apart": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas and no header": table("{};{};{},0;1,5", ""),
    "no header": table(header=""),
    "a title and no header": "Calls,,\n" + table(header=""),
    "titles": "sep=,\nCalls, January\nExported,2024-02-01 09:00\n\n,,\n" + CLEAN + ",,\n\n",
    "comments": "# source and target, by time\n" * 300 + CLEAN + "% the end, at last, 2024\n",
    "a header in a comment": "# " + CLEAN,
    "a header at the end": table(header="") + "source,target,time\n",
    "a repeated header": CLEAN + "source,target,time\n",
    "other names and order": table("{2},x,{1},{0}", " Start_Time ,id,TO,Calling Number"),
    "a column of row numbers": table("1\t{}\t{}\t{}", "#\tfrom\tto\ttime"),
    "all quoted": table('"{}","{}","{}"', '"source","target","time"'),
    "padded quotes": table(' "{}" , "{}" , "{}"'),
    "padding": table("\xa0{} , {}\t, {} "),
    "ragged": table("{},{},{},a,b,c", "source,target,time,note"),
    "quoted line breaks": table('"a\n""b"", c",{},{},{}', "note,source,target,time"),
    "stray quotes": table('5" disk,{},{},{},"open', "note,source,target,time"),
    "odd bytes in a note": table("{},{},{},?").encode().replace(b"?", b"\xe9\x00"),
    "a date and a clock": table("{},{},{}", "from,to,date,time").replace(" ", ","),
    "JSON Lines": frame().write_ndjson(),
    "Parquet": saved(frame().write_parquet),
    "Parquet in gzip": gzip.compress(saved(frame().write_parquet)),
    "xlsx": workbook(calls=[["Calls"], [], ["From", "To", "When"], *DATED]),
    "xlsx, in sheets": workbook(notes=[["Read me"]], one=DATED[:1], two=DATED[1:]),
    "Polars": frame().with_columns(pl.col("time").str.to_datetime()),
    "Polars, lazy and categorical": frame().lazy().cast({"source": pl.Categorical}),
    "pandas": pd.DataFrame(DATED, columns=["src", "dst", "time"]),
    "pandas, by time": pd.DataFrame(DATED, columns=["src", "dst", "time"]).set_index("time"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_contacts(read, form):
    log = read(FORMS[form])
    assert (log.contacts, log.rows) == (CONTACTS, 2)


def test_a_code_page_is_never_guessed(read):
    with pytest.raises(StreamprocError, match=r"Line 2 .* --encoding"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="windows-1252").contacts == CONTACTS
    assert read(CLEAN.encode("utf-16"), encoding="windows-1252").contacts == CONTACTS


def test_naming_utf_8_rejects_only_the_damaged_rows(read):
    log = read(CLEAN.encode() + b"a\xff,b,1704708000\n", encoding="utf-8")
    assert (log.contacts, log.rejects) == (CONTACTS, [(4, "encoding")])


def test_columns_are_chosen_by_name_or_position(read):
    log = table("{2},{1},{0}", "x,y,z")
    with pytest.raises(StreamprocError, match=r"'x', 'y', 'z'.*--source, --target, --time"):
        read(log)
    assert read(log, source="Z", target="2", time="x").contacts == CONTACTS
    by_position = read(log, source="3", target="2", time="1")
    assert (by_position.contacts, by_position.rows) == (CONTACTS, 2)
    with pytest.raises(StreamprocError, match="three different columns"):
        read(log, source="z", target="z", time="x")


@pytest.mark.parametrize("banner", ["% sym unweighted\n% 1 2 2\n", ""])
def test_konect_has_the_time_fourth(read, banner):
    assert read(f"{banner}1 2 1 {T}\n").contacts == [("1", "2", T)]


def test_nested_fields_are_reached_by_path(read):
    events = [{"call": {"from": 7, "to": ["a", "b"]}, "time": T}]
    for log in (json.dumps(events[0]), saved(pl.DataFrame(events).write_parquet)):
        found = read(log, source="call.from", target="call.to")
        assert found.contacts == [("7", "a", T), ("7", "b", T), ("a", "b", T)]


def test_columns_of_unusual_types(read):
    times = pl.Series([T * 1000, T * 1000, 2**62]).cast(pl.Datetime("ms"))
    log = pl.DataFrame({"source": Decimal(7), "target": [["b"], ["b\0c"], ["b"]], "time": times})
    with pytest.raises(StreamprocError, match=r"2 unreadable rows"):
        read(log)
    assert read(log[:2]).contacts == [("7", "b", T)]


def test_integer_ids_survive_a_gap_in_pandas(read):
    log = read(pd.DataFrame({"source": [1, None, 3], "target": [2, 2, "x"], "time": T}))
    assert (log.contacts, log.rejects) == ([("1", "2", T), ("3", "x", T)], [(2, "withheld")])


@pytest.mark.parametrize("block", [7, 64, 2**20])
def test_rejects_have_their_true_lines(read, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    lines = ["Title", "", "source,target,time,note", f'a,b,{T},"two', 'lines"', "# note", ""]
    lines += ["a,b,never", f'"a,b,{T}', f"a,c,{T}", f"a,a,{T}", f"#general,b,{T}"]
    log = read("\r\n".join(lines))
    assert log.contacts == [("a", "b", T), ("a", "c", T)]
    assert log.rejects == [(8, "bad_time"), (9, "malformed"), (11, "self"), (12, "comment")]


def test_the_first_rows_of_a_file_with_no_header_are_not_lost(read):
    log = read(f"a,b,\na,c,{T}\n" + f"a,d,{T},x,y\n" * 3)
    assert (log.used, log.rejects) == (4, [(1, "bad_time")])


def test_json_lines_and_workbooks_have_true_lines(read):
    event = json.dumps({"source": "a", "target": "b", "time": T})
    assert read(f"{event}\n\n{{oops\n{event}").rejects == [(3, "malformed")]
    book = workbook(log=[[], [], ["from", "to", "time"], [1, 2, T], [], [2, 2, T]])
    assert (read(book).contacts, read(book).rejects) == ([("1", "2", T)], [(6, "self")])


@pytest.mark.parametrize(
    "log", ["", "\n\n", "source,target,time\n", "# nothing\n", gzip.compress(b""), frame().clear()]
)
def test_an_empty_log_is_no_error(read, log):
    assert read(log).rows == 0


def test_a_folder_standard_input_and_a_pipe_are_read(read, tmp_path, monkeypatch):
    (tmp_path / "logs/old").mkdir(parents=True)
    (tmp_path / "logs/old/one.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "logs/two [1].parquet").write_bytes(FORMS["Parquet"])
    (tmp_path / "logs/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[FORMS["xlsx"]], daemon=True).start()
    assert read([tmp_path / "logs", "-", pipe]).contacts == sorted(CONTACTS * 4)


def archive(file):
    with zipfile.ZipFile(file, "w") as opened:
        opened.writestr("log.csv", CLEAN)


def far_cell(file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "source")
        sheet.write("XFD1048576", "x")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (Path("no-such-log.csv"), "Cannot read no-such-log.csv"),
        (FORMS["gzip"][:-9], "cut short"),
        (FORMS["Parquet"][:-9], "cut short"),
        (saved(archive), "zip archive"),
        (saved(far_cell), "limit of 50,000,000 cells"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16le"),
        (frame().write_json(), "one event on each line"),
        ("source,target\na,b\n", "--time"),
        ('{"who": "a", "target": "b", "time": 1}', "'who', 'target', 'time'.*--source"),
        (workbook(log=[["from", "to", "date"], ["a", "b", date(2024, 1, 8)]]), "time of day"),
        (f"from,to,time\na,b,{T}\na,b,soon\na,b,later\n", r"2 unreadable rows of 3\.\n  line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, log, message):
    with pytest.raises(StreamprocError, match=message):
        read(log)


def test_freeswitch(read):
    row = '"Ann","201","{}","default","2024-01-08 10:00:00","{}","2024-01-08 10:01:00"\n'.format
    answered = "2024-01-08 10:00:05"
    log = read(
        row("202", answered) + row("203", "") + row("voicemail", answered), format="freeswitch"
    )
    assert (log.contacts, log.rejects) == ([("201", "202", T)], [(2, "unanswered"), (3, "service")])


def test_cucm(read):
    names = '"dateTimeOrigination","callingPartyNumber","finalCalledPartyNumber","dateTimeConnect"'
    types = "INTEGER,VARCHAR(50),VARCHAR(50),INTEGER"
    log = read(f'{names}\n{types}\n{T},"201","202",{T + 5}\n{T},"201","203",0\n', format="cucm")
    assert (log.contacts, log.rejects) == ([("201", "202", T)], [(4, "unanswered")])


def test_asterisk_dialplan_targets_are_services(read):
    row = ",201,{},,,,,,,2024-01-08 10:00:00,2024-01-08 10:00:05,,60,55,ANSWERED,\n".format
    log = read("".join(map(row, ["s", "h", "i", "t", "202"])), format="asterisk")
    assert (log.contacts, log.rejected) == ([("201", "202", T)], {"service": 4})
