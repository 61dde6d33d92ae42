"""The nightly job: an `AnalysisRun` on the ``contacts`` topic."""

import logging
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from streamproc.basis.learning import Choice, pinned_basis
from streamproc.batch import grouping
from streamproc.batch.folder import replacing
from streamproc.batch.result import FILES
from streamproc.batch.run import AnalysisRun
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.fingerprint import key_fingerprint
from streamproc.engine.messages import one
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.reading import time_range
from streamproc.service.control import note
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import wire
from streamproc.service.retention import trimmed_before
from streamproc.settings import Analysis, Cluster, Learning, Study
from streamproc.ties.window import Clock, result_date, window_start
from streamproc.units import iso
from streamproc.workspace import PartedTable, Workspace, open_workspace


class Night(NamedTuple):
    report: dict[str, Any]
    published: bool  # False for a restricted run.


def tie_limits(study: Study) -> dict[str, int | None]:
    """The settings that leave ties out of an analysis."""
    return {"min_contacts": study.min_contacts, "max_ties": study.max_ties}


def check_learning(learning: Learning) -> None:
    """Refuse what only an analysis of files can do with a basis."""
    if learning.population == "log":
        raise StreamprocError(
            "A deployment uses a pinned basis as it is. Run `streamproc analyze LOG --basis FILE "
            "--population log`, and pin the basis.json that it writes."
        )


def _is_restricted(deployment: Deployment, settings: Analysis) -> bool:
    """Whether a run covers other contacts or ties than the workers' own nightly job."""
    usual = deployment.control.notes.get("input", {}).get("tie_limits")
    is_narrower = tie_limits(settings.study) not in (usual, tie_limits(Study()))
    return bool(settings.input.since or settings.input.until or is_narrower)


async def _check_until(
    deployment: Deployment, checkpoints: dict[int, Checkpoint], since: float, until: float
) -> None:
    """Refuse a window in the past of which a part has been trimmed."""
    if until == float("inf"):
        return
    start = max(window_start(Clock(), deployment.model, until), since)
    if start < (horizon := await trimmed_before(deployment, checkpoints)):
        raise StreamprocError(
            f"The window before --until starts on {iso(start)[:10]}, and Kafka keeps contacts "
            f"only from {iso(horizon)[:10]}. Give that as --since, or analyze the files."
        )


async def _read_contacts(
    deployment: Deployment, run: AnalysisRun, progress: Progress
) -> dict[str, Any]:
    """Give an analysis the contacts of every shard, and return the report's ``input``.

    Only this process reads Kafka, so no task needs its password.
    """
    workspace = run.workspace
    since, until = time_range(run.settings.input, deployment.model.timezone)
    checkpoints = await deployment.checkpoints()
    await _check_until(deployment, checkpoints, since, until)
    clock = reduce(Clock.joined, (checkpoint.clock for checkpoint in checkpoints.values()), Clock())
    spans = await wire.spans(deployment.cluster, deployment.partitions("contacts"))
    frames = sum(end - first for first, end in spans.values())
    in_range = pl.col("second").is_between(since, until, closed="left")
    chosen = PartedTable()
    read = 0
    for partition, span in spans.items():
        async for records in wire.read(deployment.cluster, {partition: span}):
            contacts, newest = wire.unpack(records)
            clock = clock.seeing(newest)
            read += len(contacts)
            if len(contacts := deployment.control.erasures.drop_from(contacts.filter(in_range))):
                chosen.parts.append(workspace.save(contacts))
            progress("Reading contacts", len(records), frames)

    used = chosen.height
    bounds = grouping.survey(chosen, workspace).bounds
    start = window_start(clock, deployment.model, until)
    partitions = grouping.partitioned(chosen, bounds, start, workspace, progress)
    workspace.discard(chosen)
    in_window = PartedTable.joined(partitions).height
    run.date = result_date(clock, until)
    run.take_contacts(partitions, progress)
    counts = {"rows": read, "used": used, "filtered": read - used, "rejected": {}}
    return counts | run.account(used, in_window) | {"share_of_ties": 1.0}


async def _choose_basis(
    deployment: Deployment,
    settings: Analysis,
    workspace: Workspace,
    publish: bool,
    progress: Progress = silent,
) -> tuple[AnalysisRun, Choice, dict[str, Any]]:
    """Read the contacts so far, and choose a better basis unless the current one is held.

    Also returns the analysis, and the report's ``input``.
    """
    control = deployment.control
    current = deployment.basis
    settings = replace(settings, model=deployment.model)
    run = AnalysisRun(settings, workspace, pinned=current if control.held else None)
    time_range(settings.input, deployment.model.timezone)  # Refuses a mistyped date.
    if publish:  # Only now that every setting has been checked.
        await deployment.start_with(pinned_basis(settings.learning))
        current = deployment.basis
    account = await _read_contacts(deployment, run, progress)

    progress("Choosing the basis", 0, None)
    choice = run.choose_basis(current)
    if publish:
        await control.refresh()
        if deployment.basis != current or control.held:  # An operator's choice goes first.
            choice = Choice(deployment.basis, None)
        elif choice.basis != current:
            await deployment.use_basis(choice.basis, held=False)
    return run, choice, account


async def run_nightly(
    cluster: Cluster,
    settings: Analysis,
    out: Path | None = None,
    progress: Progress = silent,
    scheduled: bool = False,
) -> Night:
    """Refresh the basis, run the tests, and publish the report. The deployment's model holds.

    A run by hand that is restricted to some of the contacts or ties publishes nothing.
    """
    check_learning(settings.learning)
    began = time.time()
    deployment = await Deployment.open(cluster)
    if settings.study.subscribers is not None:
        deployment.check_key(key_fingerprint(settings.input))
    publish = scheduled or not _is_restricted(deployment, settings)
    with (
        replacing(out, expected=FILES) if out else nullcontext() as folder,
        open_workspace(settings.compute) as workspace,
    ):
        run, choice, account = await _choose_basis(
            deployment, settings, workspace, publish, progress
        )
        result = run.finish(choice, account, progress)
        result.report["time"] = iso(began)
        if publish:
            reports = [one("reports", key, result.report) for key in (iso(began)[:10], "current")]
            await wire.publish(cluster, [*reports, note("nightly", {"time": began})])
        if folder is not None:
            result.write_files(folder)
    return Night(result.report, publish)


async def run_scheduled(cluster: Cluster, settings: Analysis) -> None:
    night = await run_nightly(cluster, settings, scheduled=True)
    if obstacle := night.report.get("tests_left_out"):
        logging.getLogger("streamproc").warning(obstacle)


async def learn_early(cluster: Cluster, settings: Analysis) -> None:
    """The basis alone, with no report."""
    untested = replace(settings, study=replace(settings.study, skip_tests=True, subscribers=None))
    with open_workspace(settings.compute) as workspace:
        await _choose_basis(await Deployment.open(cluster), untested, workspace, publish=True)
