"""Draws samples from the ties of an analysis, and chooses the layers and the outlook model.

A sample is the ties of least hash. So it does not depend on their order, and the nightly job, which
sees them shard by shard, learns just what `analyze` does.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from streamproc.basis import Basis
from streamproc.basis.dominance import dominant_people
from streamproc.basis.learning import DEFAULT_LAYERS, Choice, choose_basis
from streamproc.basis.population import population_match
from streamproc.basis.sample import MOST_TIES, Sample, involving
from streamproc.batch.selection import Selection, expanded
from streamproc.maths.histories import Histories
from streamproc.measures import lists
from streamproc.outlook import BUILT_IN_OUTLOOK, OutlookSample, choose_outlook
from streamproc.settings import Analysis
from streamproc.ties.gather import pairs
from streamproc.ties.stored import CompactTies
from streamproc.ties.table import histograms_of, rows


def learn(selection: Selection, settings: Analysis, date: int, current: Basis | None) -> Choice:
    """The layers and the outlook model, each either learnt or kept from ``current``."""
    choice = choose_basis(_sample(selection.kept, settings), settings.learning, current)
    in_use = None if current is None else current.outlook
    if in_use == BUILT_IN_OUTLOOK and choice.basis is not current:
        in_use = None  # New layers emit every tie anyway, so a first model comes at no cost.
    sample = _outlook_sample(selection, settings, choice.set_aside)
    outlook = choose_outlook(sample, date, settings.model, in_use)
    return replace(choice, basis=choice.basis.with_outlook(outlook.model), outlook=outlook.report)


def keep(selection: Selection, settings: Analysis, date: int, pinned: Basis) -> Choice:
    """A pinned basis, with the log's population if that was asked for, and how well it fits."""
    source = settings.learning.population
    aside = None
    if source == "log":
        sample = _sample(selection.kept, settings)
        aside = dominant_people(sample, DEFAULT_LAYERS)
        population = sample.without(aside).population()
    else:
        pooled = [ties.histograms.pooled() for ties in expanded(selection.kept)]
        population = np.sum(pooled, axis=0) + 1e-6
    own = pinned.with_population(population)
    contacts = np.concatenate([ties.counted.sizes() for ties in expanded(selection.kept)])
    outlook_sample = _outlook_sample(selection, settings, aside)
    return Choice(
        own if source == "log" and len(contacts) else pinned,
        reason="The basis was given, so none was learnt.",
        set_aside=aside,
        population_match=population_match(pinned, own, contacts, source),
        outlook=choose_outlook(outlook_sample, date, settings.model, pinned.outlook, False).report,
    )


def _sample(parts: list[CompactTies], settings: Analysis) -> Sample:
    seed = settings.learning.seed
    hashes = np.concatenate([ties.keys.hash(seed).to_numpy() for ties in expanded(parts)])
    last = min(MOST_TIES, len(hashes)) - 1
    greatest = np.partition(hashes, last)[last] if len(hashes) else 0
    tables = []
    for part in expanded(parts):
        ties = part.select(part.keys.hash(seed).to_numpy() <= greatest)
        columns = {
            "key": ties.keys,
            "active": lists(*ties.active_hours(settings.model)),
            "hours": lists(ties.histograms.offsets, ties.histograms.hours),
            "hour_contacts": lists(ties.histograms.offsets, ties.histograms.counts),
        }
        tables.append(pl.DataFrame(columns))
    table = pl.concat(tables).sort("key")
    return Sample(pairs(table["key"]), Histories(*rows(table["active"])), histograms_of(table))


def _outlook_sample(
    selection: Selection, settings: Analysis, aside: list[str] | None
) -> OutlookSample:
    sample = OutlookSample(settings.learning.seed)
    for part in expanded([*selection.kept, *selection.weak]):
        ties = part.select(~involving(pairs(part.keys), aside)) if aside else part
        sample.add(ties.keys, Histories(ties.counted.offsets, ties.counted.times))
    return sample
