"""What a reader must know before trusting the rest of the report."""

from collections.abc import Iterator

from streamproc.network import TESTS
from streamproc.network.coverage import Coverage, Needs
from streamproc.network.effects import signed
from streamproc.report.section import Report

FEW_TIES = 100
LITTLE_GAIN = 0.03
"""In nats an active hour. Logs of calls and of office e-mail reach 0.1."""


def notices(report: Report) -> list[str]:
    """The notices for the top of the page."""
    if not report["network"]["ties"]:
        return ["There are no ties, so there is nothing to test. The rows are accounted for below."]
    return [*_about_log(report), *_about_basis(report["basis"]), *_about_tests(report)]


def _about_log(report: Report) -> Iterator[str]:
    if (ties := report["network"]["ties"]) < FEW_TIES:
        yield f"This log is tiny. Most tests need hundreds of ties, and it has {ties}."
    if (share := Coverage.of_report(report).share_of_ties) < 1:
        yield f"All counts on this page are of a random sample: {share:.0%} of the ties."
    if hubs := report["network"].get("over_max_ties"):
        who = "one id" if hubs == 1 else f"{hubs:,} ids"
        yield f"--max-ties left out {who}, with {report['input']['over_max_ties']:,} contacts."


def _about_basis(basis: Report) -> Iterator[str]:
    if basis.get("method") in ("calendar", "built-in"):
        yield (
            "Calendar layers are in use: fixed blocks of the week, not layers learnt from this log."
        )
    population = basis.get("population_match")
    if population and population["mismatch"]:
        yield (
            "The given basis comes from a population with another weekly profile than this log's, "
            f"which shifts focal_entropy by {signed(population['focal_entropy_shift'])} on "
            "average. Run with --population log to keep the layers and use this log's profile."
        )
    scores = basis.get("evaluation")
    if scores and max(scores["gain"], scores["calendar_gain"]) < LITTLE_GAIN:
        yield (
            "This log has little recurring weekly structure: when a tie was active in some weeks "
            "says almost nothing about its other weeks. Its layers mostly describe single "
            "conversations, so read the findings about layers with care."
        )


def _about_tests(report: Report) -> Iterator[str]:
    if report.keys().isdisjoint(TESTS):
        skipped = "The network tests were left out. Run without --skip-tests to have them."
        yield report.get("tests_left_out", skipped)
    elif gap := Coverage.of_report(report).gap(Needs.WHOLE_GRAPH):
        yield f"Tests of the network's structure have no verdict. {gap}"
    elif (subscribers := report["percolation"]["people"]) < report["network"]["people"]:
        yield (
            f"The tests of bridges and of people's circles cover only the {subscribers:,} "
            "subscribers, whose contacts are all in the log."
        )
