"""streamproc inspect"""

import json
import shlex

import pytest
from typer.testing import CliRunner

from streamproc.cli.main import app

MONDAY = 1704672000


@pytest.fixture
def inspect(tmp_path):
    """Inspects three weeks of calls to a voicemail box, from 09:00 to 16:00 UTC."""
    rows = [
        f"p{hour};voicemail;{(MONDAY + day * 86_400 + hour * 3600) * 1000};{kind};{hour}"
        for day in range(21)
        for hour in range(9, 17)
        for kind in ("call", "sms\x1b[2J")
    ]
    rows += ["p9;p10;315964800000;call;1", f"anonymous;p9;{MONDAY}000;call;1"]
    (tmp_path / "log").write_text("\n".join(["Caller;Callee;When;type;duration", *rows]))

    def inspect(*options, charset="utf-8"):
        arguments = ["inspect", str(tmp_path / "log"), *options]
        return CliRunner(charset=charset).invoke(app, arguments, catch_exceptions=False).stdout

    return inspect


def test_it_shows_how_the_log_is_read(inspect):
    shown = inspect("--timezone", "Europe/Paris")
    for fact in (
        "semicolon-separated, 338 rows",
        "source = Caller, target = Callee, time = When",
        "Unix milliseconds",
        "2024-01-08 10:00:00+01:00 to 2024-01-28 17:00:00+01:00",
        "9 people, 8 ties, 336 contacts",
        "1 withheld",
        "Strays     1980-01-06",
        "336        8  voicemail",
        "Mon  " + " " * 20 + "█" * 16 + " " * 12,
        "--where type=call",
        "--where 'duration>0'",
    ):
        assert fact in shown
    assert "\x1b" not in shown
    assert "between 01:00 and 06:00" not in shown


def hints(tmp_path, lines, *options):
    (tmp_path / "log").write_text("\n".join(lines))
    arguments = ["inspect", str(tmp_path / "log"), "--timezone", "UTC", "--json", *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return json.loads(result.stdout)["hints"]


@pytest.mark.parametrize(
    "option",
    [
        "--incoming 'Call type=Incoming'",
        "--duration 'Length (s)'",
        "--timezone-column tz",
        "--own-offsets",
        "--merge-within 60",
    ],
)
def test_a_suggested_option_works_and_is_not_suggested_again(tmp_path, option):
    lines = [
        "user,other,time,Call type,Length (s),tz",
        "a,b,2024-01-08T10:00:00+01:00,Outgoing,60,Europe/Paris",
        "b,a,2024-01-08T11:00:03+02:00,Incoming,60,Europe/Helsinki",
    ]
    columns = "--source", "user", "--target", "other"
    assert option in " ".join(hints(tmp_path, lines, *columns))
    assert option not in " ".join(hints(tmp_path, lines, *columns, *shlex.split(option)))


def test_rows_that_name_the_caller_are_not_turned_round(tmp_path):
    lines = ["from,to,time,direction", f"a,b,{MONDAY},inbound", f"a,c,{MONDAY},outbound"]
    assert "--incoming" not in " ".join(hints(tmp_path, lines))


def test_a_wrong_zone_is_pointed_out(inspect):
    assert "between 01:00 and 06:00" in inspect("--timezone", "America/Los_Angeles")


def test_a_terminal_without_unicode_gets_a_heat_map_too(inspect):
    assert "#" * 16 in inspect("--timezone", "UTC", charset="ascii")


def test_json(inspect):
    summary = json.loads(inspect("--timezone", "UTC", "--where", "type=call", "--json"))
    assert (summary["used"], summary["filtered"]) == (168, 168)
    assert summary["rejected"] == {"withheld": 1, "stray": 1}
    assert summary["week"][6] == [0] * 9 + [3] * 8 + [0] * 7


def test_a_log_with_no_contacts(inspect):
    shown = inspect("--timezone", "UTC", "--where", "type=fax")
    assert "0 people, 0 ties" in shown
    assert "338 left out by --where 'type=fax'" in shown
