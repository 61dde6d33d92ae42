"""What the network tests found."""

from typing import NamedTuple

from streamproc.network import TESTS
from streamproc.network.coverage import Coverage
from streamproc.network.verdicts import Verdict
from streamproc.report.section import Report, Section


class Finding(NamedTuple):
    """A network test's name and question, its verdict, and the figures or the reason behind it."""

    key: str
    title: str
    verdict: Verdict
    sentence: str


def findings(report: Report) -> list[Finding]:
    """One finding for each network test that a report holds.

    Parameters
    ----------
    report
        ``result.report``, or the content of a report.json.
    """
    coverage = Coverage.of_report(report)
    found = []
    for name, test in TESTS.items():
        if name not in report:
            continue
        if gap := coverage.gap(test.needs):
            found.append(Finding(name, test.question, Verdict.WITHHELD, gap))
        else:
            found.append(Finding(name, test.question, *test.judge(test.read(report))))
    return found


def finding_sections(report: Report) -> list[Section]:
    """A section for each finding. One with no verdict has no charts, which would mislead too."""
    if not report["network"]["ties"]:
        return []
    layer_names = [layer["name"] for layer in report["basis"]["layers"]]
    sections = []
    for key, title, verdict, sentence in findings(report):
        test = TESTS[key]
        charts = {} if verdict is Verdict.WITHHELD else test.draw(test.read(report), layer_names)
        sections.append(
            Section(key, title, test.claim, charts, sentence, test.chart_guide, verdict)
        )
    return sections
