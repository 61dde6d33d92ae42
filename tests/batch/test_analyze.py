"""`analyze`, from Python and from the command line."""

import json

import numpy as np
import polars as pl
import pytest

import streamproc
from streamproc.cli.output import show_report
from tests import reference
from tests.compare import BASIS, WORKED, assert_same_ties, batch_ties, simulated
from tests.kafka import streamproc as run


def test_the_worked_example():
    ties = batch_ties(WORKED / "log.csv", timezone="Europe/Helsinki")
    three = batch_ties(WORKED / "log.csv", timezone="Europe/Helsinki", peaks=3)["regularity"]
    ties, expected = (
        ties.with_columns(regularity_3_peaks=three),
        pl.read_csv(WORKED / "expected.csv"),
    )
    assert ties["a", "b", "contacts", "layers"].equals(expected["a", "b", "contacts", "layers"])
    for column in expected.columns[4:]:
        relative = column.startswith(("regularity", "period"))
        tolerance = {"rtol": 1e-4} if relative else {"atol": 1e-4}
        np.testing.assert_allclose(ties[column], expected[column], err_msg=column, **tolerance)


def test_every_column_and_count_follows_its_definition():
    events = simulated(60, 12)
    events = pl.concat([events, events[-10:].select(source="target", target="source", time="time")])
    settings = {
        "timezone": "America/New_York",
        "window": "9w",
        "merge_within": 90,
        "min_contacts": 2,
    }
    result = streamproc.analyze(events, basis=BASIS, skip_tests=True, **settings)
    start = reference.window_start(events["time"], 9)
    for tie, x in zip(result.ties.to_dicts(), result.histograms().toarray(), strict=True):
        own = events.filter(pl.col("time") >= start, source=tie["a"], target=tie["b"])
        seconds = reference.merge_within(own["time"], 90)
        minutes, days = sorted({s // 60 for s in seconds}), len({s // 86_400 for s in seconds})
        energy, k = next(iter(reference.peaks(minutes, 1, 10)), (0, 0))
        assert x.tolist() == reference.histogram(seconds, "America/New_York").tolist()
        assert [tie["first"].timestamp(), tie["last"].timestamp()] == [seconds[0], seconds[-1]]
        assert (tie["contacts"], tie["active_days"], tie["cycles"]) == (len(seconds), days, k)
        assert tie["regularity"] == pytest.approx(energy)
        assert sum(tie[f"weight_{name}"] for name in result.basis.names) == pytest.approx(
            len(seconds)
        )
    read = result.report["input"]
    parts = [read[key] for key in ("contacts", "duplicates", "outside_window", "in_weak_ties")]
    assert min(parts) > 0
    assert sum(parts) == read["rows"] == len(events)
    assert read["contacts"] == result.ties["contacts"].sum()


def test_paths_and_frames_give_the_same(tmp_path):
    events = simulated(100, 4)
    events.write_parquet(tmp_path / "log.parquet")
    for source in tmp_path / "log.parquet", [str(tmp_path / "log.parquet")], events.to_pandas():
        assert_same_ties(batch_ties(source), batch_ties(events))


def test_to_networkx_gives_the_whole_network_or_a_layer():
    result = streamproc.analyze(simulated(200, 4), timezone="UTC", basis=BASIS, skip_tests=True)
    assert result.to_networkx().number_of_edges() == len(result.ties)
    members = (result.ties["share_weekend_evening"] > 0).sum()
    assert 0 < result.to_networkx("weekend_evening").number_of_edges() == members < len(result.ties)


@pytest.mark.parametrize("command", ["analyze", "replay"])
@pytest.mark.parametrize("rows", ["", "ann,bo,2024-01-08 10:00\n"])
def test_an_empty_or_tiny_log_gives_a_whole_result_folder(tmp_path, command, rows):
    (tmp_path / "log.csv").write_text("source,target,time\n" + rows)
    summary = json.loads(
        run(command, tmp_path / "log.csv", "--out", tmp_path / "out", "--json").stdout
    )
    assert (
        summary["network"]["ties"]
        == len(pl.read_parquet(tmp_path / "out/ties.parquet"))
        == bool(rows)
    )
    assert summary["basis"].startswith("built-in")
    assert {"basis.json", "report.json", "report.html", "rejects.csv"} < {
        p.name for p in (tmp_path / "out").iterdir()
    }


def test_a_saved_basis_gives_the_same_ties_and_the_report_holds_no_id(tmp_path):
    events = simulated(2000, 8).with_columns(pl.col("source", "target") + "-secret")
    result = streamproc.analyze(events, timezone="UTC")
    result.write(tmp_path)
    assert batch_ties(events, basis=tmp_path / "basis.json").equals(result.ties.drop("overlap"))
    assert all(
        "-secret" not in (tmp_path / f"report.{kind}").read_text() for kind in ("json", "html")
    )


def test_flags_go_before_variables_and_variables_before_the_file(tmp_path):
    (tmp_path / "settings.toml").write_text(
        'timezone = "Asia/Tokyo"\nmerge-within = 5\npeaks = 2\nskip_tests = true'
    )
    arguments = WORKED / "log.csv", "--out", tmp_path, "--config", tmp_path / "settings.toml"
    run(
        "analyze",
        *arguments,
        "--peaks",
        4,
        env={"STREAMPROC_PEAKS": "3", "STREAMPROC_MERGE_WITHIN": "7"},
    )
    settings = json.loads((tmp_path / "report.json").read_text())["settings"]
    assert (settings["timezone"], settings["merge_within"], settings["peaks"]) == (
        "Asia/Tokyo",
        7,
        4,
    )


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"timezone": None}, "--timezone"),
        ({"timezone": "Mars/Olympus"}, "IANA"),
        ({"window": "8"}, "--window"),
        ({"layers": 9}, "from 2 to 8"),
        ({"sigma": float("nan")}, "--sigma"),
        ({"basis_method": "magic"}, "recurrent, paper"),
        ({"basis": WORKED / "log.csv"}, "Cannot read the basis"),
        ({"time_zone": "UTC"}, "time_zone"),
        ({"layers": 6}, "has 4 layers, and --layers asks for 6"),
        ({"basis_method": "paper"}, "Leave out one"),
        ({"basis": 7}, "a path or a Basis"),
    ],
)
def test_bad_settings_are_named(settings, names):
    with pytest.raises(streamproc.StreamprocError, match=names):
        batch_ties(WORKED / "log.csv", **settings)


def test_the_window_is_the_weeks_before_until():
    times = pl.datetime_range(pl.datetime(2024, 1, 1), pl.datetime(2024, 2, 1), "6h", eager=True)
    events = pl.DataFrame({"source": "ann", "target": "bo", "time": times})
    ties = batch_ties(events, until="2024-02-26", window="4w")
    assert ties["first"].dt.strftime("%F %R").to_list() == ["2024-01-29 00:00"]


def test_python_takes_objects_as_well_as_paths(tmp_path):
    events = simulated(200, 4)
    people = events["source"].unique(maintain_order=True)
    lists = {"subscribers": people[:20].to_list(), "exclude": people[20:25].to_list()}
    files = {name: tmp_path / name for name in lists}
    for name, ids in lists.items():
        files[name].write_text("\n".join(ids))
    from_files = streamproc.analyze(events, timezone="UTC", basis=BASIS, **files)
    from_objects = streamproc.analyze(events, timezone="UTC", basis=from_files.basis, **lists)
    assert from_objects.ties.equals(from_files.ties)
    assert from_objects.report["input"]["filtered"] > 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"until": "2001-01-01"}, "--until"),
        ({"until": "2026-01-01", "window": "1w"}, "older than --window"),
        ({"min_contacts": 10_000}, "--min-contacts"),
    ],
)
def test_a_run_that_leaves_no_contact_says_why(settings, cause):
    with pytest.raises(streamproc.StreamprocError, match=cause):
        batch_ties(WORKED / "log.csv", **settings)


def test_an_empty_log_does_not_point_to_a_report(capsys, tmp_path):
    (tmp_path / "log.csv").write_text("source,target,time\n")
    show_report(False, streamproc.analyze(tmp_path / "log.csv", skip_tests=True).report, tmp_path)
    assert capsys.readouterr().out == "There are no ties. The input holds no contact.\n"


def test_subscribers_who_are_not_in_the_log_are_pointed_out(capsys):
    settings = {"timezone": "UTC", "basis": BASIS, "skip_tests": True, "subscribers": ["+44 1"]}
    show_report(False, streamproc.analyze(WORKED / "log.csv", **settings).report, None)
    assert "1, of whom 1 have no tie. Check that" in capsys.readouterr().out
