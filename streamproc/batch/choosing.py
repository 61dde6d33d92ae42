"""Draws samples from the ties of an analysis, and chooses the layers and the outlook model.

A sample is the ties of least hash. So it does not depend on how the ties are cut into parts, and
the nightly job learns just what `analyze` does.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.dominance import dominant_people
from streamproc.basis.learning import DEFAULT_LAYERS, Choice, choose_basis
from streamproc.basis.population import population_match
from streamproc.basis.sample import MOST_TIES, Sample, involving
from streamproc.batch.saved_ties import contacts_from, ties_from
from streamproc.batch.selection import Selection
from streamproc.maths.histories import Histories
from streamproc.measures import lists
from streamproc.outlook import BUILT_IN_OUTLOOK, OutlookSample, choose_outlook
from streamproc.outlook.sample import OFFERED_TIES
from streamproc.settings import Analysis
from streamproc.ties.gather import pairs
from streamproc.ties.table import histograms_of, rows
from streamproc.workspace import Part, PartedTable, Workspace

_SPARE = 1.1  # Tasks draw this many times the ties that are needed, so chance leaves enough.


@dataclass(frozen=True)
class Chooser:
    """Chooses a basis for the selected ties, as of the Unix second ``date``."""

    selection: Selection
    settings: Analysis
    date: int
    workspace: Workspace

    def learn(self, current: Basis | None) -> Choice:
        """The layers and the outlook model, each either learnt or kept from ``current``."""
        choice = choose_basis(self._sample(), self.settings.learning, current)
        in_use = None if current is None else current.outlook
        if in_use == BUILT_IN_OUTLOOK and choice.basis is not current:
            in_use = None  # New layers emit every tie anyway, so a first model comes at no cost.
        sample = self._outlook_sample(choice.set_aside)
        outlook = choose_outlook(sample, self.date, self.settings.model, in_use)
        basis = choice.basis.with_outlook(outlook.model)
        return replace(choice, basis=basis, outlook=outlook.report)

    def keep(self, pinned: Basis) -> Choice:
        """A pinned basis, with the log's population if that was asked for, and how well it fits."""
        model = self.settings.model
        kept = self.selection.kept
        source = self.settings.learning.population
        aside = None
        if source == "log":
            sample = self._sample()
            aside = dominant_people(sample, DEFAULT_LAYERS)
            population = sample.without(aside).population()
        else:
            pooled = self.workspace.map(
                lambda part: ties_from(part.load(), model).histograms.pooled(), kept.parts
            )
            population = np.sum(pooled, axis=0) + 1e-6
        own = pinned.with_population(population)
        contacts = kept.read(["contacts"])["contacts"].to_numpy()
        outlook = choose_outlook(
            self._outlook_sample(aside), self.date, model, pinned.outlook, False
        )
        return Choice(
            own if source == "log" and len(contacts) else pinned,
            reason="The basis was given, so none was learnt.",
            set_aside=aside,
            population_match=population_match(pinned, own, contacts, source),
            outlook=outlook.report,
        )

    def _has_low_hash(self, wanted: int, among: int) -> pl.Expr:
        """True for a few more than so many of that many ties."""
        greatest = min(int(2**64 * _SPARE * wanted / max(among, 1)), 2**64 - 1)
        return pl.col("key").hash(self.settings.learning.seed) <= pl.lit(greatest, pl.UInt64)

    def _sample(self) -> Sample:
        model = self.settings.model
        is_drawn = self._has_low_hash(MOST_TIES, self.selection.kept.height)

        def draw(part: Part) -> pl.DataFrame:
            ties = ties_from(part.load().filter(is_drawn), model)
            columns = {
                "key": pl.Series(ties.keys.to_list(), dtype=pl.String),  # A copy frees the part.
                "active": lists(*ties.active_hours(model)),
                "hours": lists(ties.histograms.offsets, ties.histograms.hours),
                "hour_contacts": lists(ties.histograms.offsets, ties.histograms.counts),
            }
            return pl.DataFrame(columns)

        table = pl.concat(self.workspace.map(draw, self.selection.kept.parts))
        if len(table) > MOST_TIES:
            table = table.filter(
                pl.col("key").hash(self.settings.learning.seed).rank() <= MOST_TIES
            )
        return Sample(pairs(table["key"]), Histories(*rows(table["active"])), histograms_of(table))

    def _outlook_sample(self, aside: list[str] | None) -> OutlookSample:
        workspace = self.workspace
        ties = PartedTable.joined([self.selection.kept, self.selection.weak])
        is_drawn = self._has_low_hash(OFFERED_TIES, ties.height)

        def draw(part: Part) -> Part:
            return workspace.save(part.load(["key", "seconds"]).filter(is_drawn))

        drawn = PartedTable(workspace.map(draw, ties.parts))
        sample = OutlookSample(self.settings.learning.seed)
        for group in drawn.in_groups(OFFERED_TIES // 8):
            table = group.read()
            table = table.filter(~involving(pairs(table["key"]), aside)) if aside else table
            counted = contacts_from(table).merge_within(self.settings.model.merge_within)
            sample.add(table["key"], Histories(counted.offsets, counted.times))
        workspace.discard(drawn)
        return sample
