import pytest

from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.people_queries import Search, search
from tests.dashboard.running import key, pulse, send, value

IDS = ["ann.lee@example.org", "José", "Bjørn", "+447700900002", "020 7946-0001", "7", "p.1"]


def found(text, *messages):
    ties = "layers", [key(id, "~") for id in IDS], [value(id, "~", 1) for id in IDS]
    mirror = send(TopicMirror("test"), ties, *messages)
    return [person["id"] for person in search(mirror, Search(q=text))["people"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann Lee <Ann.Lee@example.org>", ["ann.lee@example.org"]),
        ("\N{ZERO WIDTH SPACE}ann.lee ", ["ann.lee@example.org"]),
        ("jose", ["José"]),
        ("JOSE\N{COMBINING ACUTE ACCENT}", ["José"]),
        ("bjorn", ["Bjørn"]),
        ("lée", ["ann.lee@example.org"]),
        ("7700900002", ["+447700900002"]),
        ("07700 900002", ["+447700900002"]),
        ("02079460001", ["020 7946-0001"]),
        ("7", ["7", "+447700900002", "020 7946-0001"]),
        ("p1", []),
        ("[(\\", []),
        ("é" * 1000, []),
        ("1" * 1000, []),
    ],
    ids=lambda text: str(text)[:30],
)
def test_an_id_is_found_however_it_is_typed(text, expected):
    assert found(text) == expected


def test_a_number_is_cleaned_with_the_region_of_the_deployment():
    assert found("011 44 7700 900002") == []
    assert found("011 44 7700 900002", pulse(phone_region="US")) == ["+447700900002"]
    assert found("jose", pulse(phone_region="nowhere")) == ["José"]
