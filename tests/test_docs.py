"""The examples in the manual run, and its tables match the code."""

import re
import shlex
import subprocess
import sys
import urllib.request
from dataclasses import fields
from pathlib import Path

import pytest
import typer.main

from streamproc.cli.main import app
from streamproc.service.worker.metrics import ALERT_KINDS, Metrics
from streamproc.settings import Group, flag
from tests import needs
from tests.kafka import ROOT, streamproc

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("[dst]*/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(block):
    return [shlex.split(line)[1:] for line in block.splitlines() if line.startswith("streamproc ")]


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout


def all_commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from all_commands(child, (*path, name))


def test_a_researcher_gets_from_a_csv_to_a_figure_and_a_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in commands(blocks("docs/analysis.md", "sh")[0]):
        streamproc(*command)
    printed = "".join(map(python, blocks("docs/analysis.md", "python")))
    assert "period_minutes" in printed
    assert "ann" in printed
    assert "focal entropy" in Path("entropy.html").read_text()


def test_a_developer_gets_from_nothing_to_a_subscriber(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    _, simulate, replay = commands(blocks("docs/topics.md", "sh")[0])
    site.worker().ready()
    streamproc(*simulate)
    streamproc(*replay, *site.flags)
    ties = site.settle()["ties"]
    code = blocks("docs/topics.md", "python")[0].replace("localhost:9092", site.broker.address)
    assert python(code.replace('"streamproc.', f'"{site.prefix}.')) == f"{ties} ties\n"


def test_an_operator_gets_from_a_topic_to_a_monitored_service(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    monkeypatch.setenv("STREAMPROC_BROKER", site.broker.address)
    monkeypatch.setenv("STREAMPROC_PREFIX", site.prefix)
    Path("streamproc.toml").write_text(blocks("docs/operations.md", "toml")[0])
    with site.admin() as admin:
        admin.create_topics(["calls"], wait_for_metadata=True)
    site.send([{"call": {"from": "ann", "to": "bo"}, "at": 1704708000}], topic="calls")
    worker, status, _ = commands(blocks("docs/operations.md", "sh")[0])
    port = str(needs.free_port())
    with subprocess.Popen([sys.executable, "-m", "streamproc", *worker, "--port", port]) as running:
        try:
            assert "Ties:   1 in 8 shards" in streamproc(*status).stdout
            metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()
            assert b"streamproc_events_total 1.0" in metrics
        finally:
            running.terminate()
    assert running.returncode == 0


def test_every_command_shows_an_example_that_parses():
    for path, command in all_commands():
        example = shlex.split(command.help.split("Example: ")[1])[1:]
        assert tuple(example[: len(path)]) == path
        check_flags(example)


def check_flags(words):
    known = dict(all_commands())
    command = known.get(tuple(words[:2])) or known[tuple(words[:1])]
    flags = {name for parameter in command.params for name in parameter.opts} | {"--help"}
    assert {word for word in words if word.startswith("--")} <= flags, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_links_in_the_manual_exist(page):
    for block in blocks(page, "sh"):
        for words in commands(block.replace("\\\n", " ")):
            check_flags(words)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_and_metric_is_in_the_manual():
    settings = (ROOT / "docs/settings.md").read_text()
    for spec in (spec for group in Group.__subclasses__() for spec in fields(group)):
        assert f"`{flag(spec.name)}`" in settings
    names = {m.name for m in Metrics().registry.collect() if m.name.startswith("streamproc_")}
    monitoring = (ROOT / "docs/monitoring.md").read_text()
    assert all(f"`{name.removeprefix('streamproc_')}" in monitoring for name in names)
    assert all(f"`{kind}`" in monitoring for kind in ALERT_KINDS)
    in_rules = re.findall(r"streamproc_\w+", (ROOT / "deploy/alerts.yaml").read_text())
    assert {name.removesuffix("_total") for name in in_rules} <= names
