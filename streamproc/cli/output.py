"""What commands show: progress on standard error, and a summary on standard output."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from streamproc.progress import Progress


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """One bar for each stage, on a terminal only."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    tasks: dict[str, rich.TaskID] = {}
    columns = (
        "{task.description}",
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
    )
    with rich.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def advance(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for earlier in tasks.values():
                    bars.update(earlier, total=1, completed=1)
                tasks[stage] = bars.add_task(stage, total=total)
            bars.advance(tasks[stage], done)

        yield advance


def show(as_json: bool, content: Any, *lines: str | None) -> None:
    """Print the content for a script, or the lines for a person."""
    typer.echo(json.dumps(content) if as_json else "\n".join(filter(None, lines)))


def counts(by_reason: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in by_reason.items() if count)


def show_report(as_json: bool, report: dict[str, Any], out: Path | None) -> None:
    """Summarise an analysis, and say where its files are."""
    read = report["input"]
    network = report["network"]
    basis = report["basis"]
    names = [layer["name"] for layer in basis["layers"]]
    left_out = counts(
        {
            key.replace("_", " "): read.get(key)
            for key in ("duplicates", "filtered", "outside_window", "in_weak_ties", "over_max_ties")
        }
    )
    summary = {
        "input": read,
        "network": network,
        "basis": basis["version"],
        "layers": names,
        "evaluation": basis["evaluation"],
    }
    if not network["ties"]:
        why = f"Not counted: {left_out}." if left_out else "The input holds no contact."
        show(as_json, summary, f"There are no ties. {why}")
        return
    show(
        as_json,
        summary,
        f"{network['ties']:,} ties among {network['people']:,} people, "
        f"from {read['contacts']:,} contacts.",
        left_out and f"Not counted: {left_out}.",
        f"Rejected: {counts(read['rejected'])}. See rejects.csv." if read["rejected"] else None,
        f"Layers (basis {basis['version']}): {', '.join(names)}.",
        _note_on_subscribers(report),
        *_notes_on_basis(basis),
        _note_on_history(report),
        report.get("tests_left_out"),
        None if out is None else f"Results are in {out}. Open {out / 'report.html'}.",
    )


def _note_on_subscribers(report: dict[str, Any]) -> str | None:
    listed = report["provenance"]["subscribers"]
    silent = report["network"]["silent_subscribers"]
    if listed is None:
        return None
    advice = " Check that --subscribers spells ids as the log does." if silent == listed else ""
    return f"Subscribers: {listed:,}, of whom {silent:,} have no tie.{advice}"


def _notes_on_basis(basis: dict[str, Any]) -> Iterator[str]:
    yield basis["evaluation"]["verdict"] if basis["evaluation"] else basis["reason"]
    aside = basis["set_aside"]
    if aside and aside["people"]:
        yield (
            f"Set aside while learning, as each would shape a layer alone: {aside['people']:,} of "
            "the people. See set_aside in people.parquet."
        )
    match = basis["population_match"]
    if match and match["mismatch"]:
        yield (
            "This log's weekly profile differs from the basis's, which shifts the mean "
            f"focal_entropy by {match['focal_entropy_shift']:+.2f}. Use --population log."
        )


def _note_on_history(report: dict[str, Any]) -> str | None:
    if "history" not in report:
        return None
    dates = report["history"]["dates"]
    return f"These figures are as of {dates[-1]}. Dates in history/: {len(dates)}, from {dates[0]}."
