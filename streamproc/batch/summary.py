"""The summary of a result that a notebook shows."""

from html import escape
from typing import Any

import polars as pl

from streamproc.basis import Basis


def summary_html(ties: pl.DataFrame, basis: Basis, report: dict[str, Any]) -> str:
    """The size of the network, and how much each layer is used."""
    contacts = int(ties["contacts"].sum())
    people = pl.concat([ties["a"], ties["b"]]).n_unique()
    heading = f"<b>{len(ties):,} ties</b> among {people:,} people, from {contacts:,} contacts"
    if len(ties):
        first, last = ties.select(pl.min("first"), pl.max("last")).row(0)
        heading += f" between {first:%Y-%m-%d} and {last:%Y-%m-%d}"
    rows = "".join(
        f"<tr><td>{escape(name)}</td>"
        f"<td>{(ties[f'share_{name}'] > 0).sum():,}</td>"
        f"<td>{float(ties[f'weight_{name}'].sum()) / (contacts or 1):.0%}</td></tr>"
        for name in basis.names
    )
    section = report.get("basis", {})
    verdict = (section.get("evaluation") or {}).get("verdict") or section.get("reason") or ""
    return (
        f"<div><p>{heading}.</p>"
        f"<table><tr><th>Layer</th><th>Ties</th><th>Contacts</th></tr>{rows}</table>"
        f"<p>Basis {escape(basis.version)}. {escape(verdict)}</p>"
        "<p>See <code>.ties</code>, <code>.people</code>, <code>.report</code> and "
        "<code>.figure(key)</code>.</p></div>"
    )
