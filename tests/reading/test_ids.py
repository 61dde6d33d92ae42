"""Ids, groups, pseudonyms and the options that choose rows."""

import hashlib

import pytest

from streamproc.errors import StreamprocError
from streamproc.reading import as_events, canonical_ids, read_ids
from streamproc.settings import Input

T = 1704708000
SECRET = b"0123456789abcdef"


def event(source, target, **more):
    return {"source": source, "target": target, "time": T, **more}


def pairs(found):
    return [(a, b) for a, b, _ in found.contacts]


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_bytes(SECRET + b"\n")
    return tmp_path / "key"


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        *((one, "withheld") for one in ("", " ", None, [], " Unknown", "PRIVATE", -1, "-2", "\\N")),
        *((one, "bad_id") for one in ("b\0c", "b\nc", "b\x7f", True, 1.5, {"id": 1}, [["b"]])),
        *((one, "withheld") for one in ("0000000000", "sip:anonymous@anonymous.invalid")),
        (["b", "c\0d"], "bad_id"),
        (" a ", "self"),
        (["a", "a"], "self"),
        ("é" * 129, "id_too_long"),
        ("4.47701E+11", "rounded"),
        ([str(number) for number in range(100)], "too_many_participants"),
    ],
)
def test_a_bad_target_has_its_reason(feed, target, reason):
    found = feed(event("a", target))
    assert (found.contacts, found.rejects) == ([], [(0, reason)])


def test_the_limits_themselves_are_allowed(feed):
    assert len(feed(event("a", "é" * 128)).contacts) == 1
    assert len(set(feed(event("a", list(range(99)))).contacts)) == 4950


def test_ids_are_text_and_only_addresses_ignore_case(feed):
    found = feed(event("0770", 770), event("Ann", "ann"), event("Ann@X.org", "Doe, Jo"))
    assert pairs(found) == [("0770", "770"), ("Ann", "ann"), ("Doe, Jo", "ann@x.org")]


@pytest.mark.parametrize(
    "cell",
    [
        "bo@x.org,cy@x.org",
        "bo@x.org; CY@x.org;",
        "bo@x.org\n\tcy@x.org",
        '"Bo, old@x.org" <bo@x.org>, Doe, Cy <cy@x.org>',
        ["Bo <bo@x.org>", "cy@x.org", "unknown", None],
    ],
)
def test_several_addresses_are_several_targets(feed, cell):
    expected = [("a@x.org", "bo@x.org"), ("a@x.org", "cy@x.org"), ("bo@x.org", "cy@x.org")]
    assert pairs(feed(event("Ann <a@x.org>", cell))) == expected


def test_phone_region_leaves_extensions_and_names_alone():
    ids = ["(07700) 900-001", "00447700900001", "+1 202 555 0143", "201", "FLOWERS12345"]
    expected = ["+447700900001", "+447700900001", "+12025550143", "201", "FLOWERS12345"]
    assert canonical_ids(ids, Input(phone_region="gb")) == expected
    with pytest.raises(StreamprocError, match="--phone-region"):
        canonical_ids(ids, Input(phone_region="UK"))


@pytest.mark.parametrize(
    ("region", "written", "spelt"),
    [
        ("DE", "4915228817386", "+4915228817386"),
        ("DE", "030 1234567", "+49301234567"),
        ("DE", "301234", "301234"),
        ("GB", "7700900001", "+447700900001"),
        ("GB", "447700900001", "+447700900001"),
        ("GB", "12025550143", "+12025550143"),
        ("IN", "9198765432", "+919198765432"),
        ("BR", "55991234567", "+5555991234567"),
        ("IS", "611 1234", "+3546111234"),
    ],
)
def test_a_country_code_is_neither_doubled_nor_given_to_an_extension(region, written, spelt):
    assert canonical_ids([written, spelt], Input(phone_region=region)) == [spelt, spelt]


@pytest.mark.parametrize(
    ("cell", "people"),
    [
        ("Ina Vale (07700 900001)", ["07700 900001"]),
        ('"Desk, front" <201>', ["201"]),
        ('="0770"', ["0770"]),
        ("'+44770", ["+44770"]),
        ("tel:+44770;phone-context=x", ["+44770"]),
        ('"Bo" <sip:Bo@x.org:5060;transport=tls>;tag=1', ["bo@x.org"]),
        ("sip:+447700900001@ims.x.org;user=phone", ["+447700900001"]),
        ("sip:201@10.0.0.5:5060", ["201"]),
        ("sip:201@one.x.org", ["201@one.x.org"]),
        ("mailto:bo@x.org", ["bo@x.org"]),
        ("'bo@x.org'; 'o'cy@x.org'", ["bo@x.org", "o'cy@x.org"]),
        ("201;202", ["201", "202"]),
        ("Bo (201); Cy (202)", ["201", "202"]),
        ("['+447700900001', '+447700900002']", ["+447700900001", "+447700900002"]),
        ("07700900001,07700900002", ["07700900001", "07700900002"]),
        ("<sip:201@10.0.0.5>, <sip:bo@x.org>", ["201", "bo@x.org"]),
        (["Bo (201)", "cy@x.org"], ["201", "cy@x.org"]),
        *((same, [same]) for same in ("123,456", "Ann (2)", "(202) 555-0101", "030/1234567")),
        *((same, [same]) for same in ("@bo:x.org", "00:1a:22:33", "R&D", "O'Neil")),
    ],
)
def test_what_is_written_around_an_id_is_no_part_of_it(feed, cell, people):
    found = feed(event("me", cell))
    assert {one for pair in pairs(found) for one in pair} == {"me", *people}
    assert feed(*as_events(found.table)).contacts == found.contacts
    if len(people) == 1:
        assert canonical_ids([cell], Input()) == people


def test_an_id_that_was_stored_with_its_wrapping_can_still_be_named():
    assert canonical_ids([" Bo (201)"], Input(), as_typed=True) == ["Bo (201)"]


def test_exclude_filters_after_cleaning_and_keeps_the_rest_of_a_group(feed, tmp_path):
    (tmp_path / "ids").write_text("# voicemail\r\n07700 900001\r\n\r\n", "utf-16")
    events = event("a", "+447700900001"), event("a", ["07700900001", "b"])
    found = feed(*events, exclude=tmp_path / "ids", phone_region="GB")
    assert (pairs(found), found.filtered, found.rejects) == ([("a", "b")], 1, [])


def test_the_recipe_of_pseudonyms_never_changes(key):
    digest = hashlib.blake2b(b"ann@x.org", key=hashlib.blake2b(SECRET).digest(), digest_size=16)
    assert canonical_ids([" Ann@x.org"], Input(pseudonym_key=key)) == [digest.hexdigest()]


def test_files_events_and_lists_get_the_same_pseudonyms(read, feed, key, tmp_path):
    (tmp_path / "ids").write_text("ann\nbo\n")
    (tmp_path / "out").write_text("cy\n")
    options = {"pseudonym_key": key, "exclude": tmp_path / "out"}
    expected = [tuple(sorted(read_ids(tmp_path / "ids", Input(**options))))]
    assert pairs(read(f"ann,bo,{T}\nann,cy,{T}\n", **options)) == expected
    assert pairs(feed(event("ann", ["bo", "cy"]), **options)) == expected
    assert "ann" not in expected[0]


def test_a_short_key_is_refused_and_not_shown(key):
    key.write_text("hunter2")
    with pytest.raises(StreamprocError, match="--pseudonym-key") as refusal:
        canonical_ids(["a"], Input(pseudonym_key=key))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["type=call"], "bc"),
        (["Type != call"], "de"),
        (["duration>0"], "bd"),
        (["duration>=90"], "d"),
        (["duration=0"], "c"),
        (["type=sms OR duration=0"], "cd"),
        (["type=sms or type=call", "duration>0"], "bd"),
        (["type!='call or sms'"], "bcde"),
        (["type=call", "duration>0"], "b"),
    ],
)
def test_where(read, feed, where, kept):
    rows = [("b", "call", "1,5"), ("c", " CALL", "0.0"), ("d", "sms", "0:01:30"), ("e", "", "n/a")]
    lines = "".join(f"a;{to};{T};{kind};{length}\n" for to, kind, length in rows)
    events = [event("a", to, type=kind, duration=length) for to, kind, length in rows]
    log = read("from;to;time;type;duration\n" + lines, where=tuple(where))
    for found in (log, feed(*events, where=tuple(where))):
        assert ("".join(b for _, b in pairs(found)), found.filtered) == (kept, 4 - len(kept))


@pytest.mark.parametrize(
    "where", ["duration", "duration>long", "colour=red", "to=a or b", "to!=a and to!=b"]
)
def test_a_bad_where_is_refused(read, where):
    with pytest.raises(StreamprocError, match="--where"):
        read(f"from,to,time,duration\na,b,{T},1\n", where=(where,))
