"""The contacts of a simulated population, a day at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Ints
from streamproc.errors import StreamprocError
from streamproc.simulation.habits import NAMES, draw_seconds, planted_profiles
from streamproc.simulation.lives import Lives
from streamproc.simulation.population import Population, draw_population
from streamproc.units import DAY

MAX_TIES = 100_000_000
BURST = 1.5  # Mean contacts in a conversation.
REPLY_SECONDS = 90  # Mean gap between them.
JITTER_SECONDS = 240  # Mean delay of a periodic contact.
PERIODIC_KEPT = 0.92  # The share of periodic contacts that take place.

Drawn = tuple[Ints, Floats]  # Rows of the population, and Unix times.


@dataclass(frozen=True)
class Simulation:
    """A population and its feed, on the UTC clock. The same arguments give the same feed.

    Each tie starts conversations at a steady rate in each of its layers, and a conversation is a
    burst of contacts. One tie in a hundred keeps a period instead.

    Parameters
    ----------
    ties
        The number of ties.
    weeks
        The length of the feed.
    seed
        The seed of every random choice.
    start
        The feed's first day.
    shift_hours, shift_week
        From week ``shift_week`` on, counted from 0, all layers lie ``shift_hours`` later.
    life_weeks
        If given, ties are born and die, and live this long on average. The feed is then the one
        without this option, less the contacts that fall outside their tie's life.

    Examples
    --------
    >>> simulation = Simulation(ties=100, weeks=2)
    >>> next(simulation.contacts()).columns
    ['a', 'b', 'second']
    >>> len(simulation.truth())
    100
    """

    ties: int
    weeks: int = 26
    seed: int = 0
    start: date = date(2024, 1, 1)
    shift_hours: int = 0
    shift_week: int = 0
    life_weeks: float | None = None
    names: ClassVar[tuple[str, ...]] = NAMES

    def __post_init__(self) -> None:
        if not 1 <= self.ties <= MAX_TIES:
            raise StreamprocError(f"--ties must be from 1 to {MAX_TIES:,}, not {self.ties}.")
        if not 1 <= self.weeks <= 1000:
            raise StreamprocError(f"--weeks must be from 1 to 1,000, not {self.weeks}.")
        if self.seed < 0:
            raise StreamprocError(f"--seed must be 0 or more, not {self.seed}.")
        if self.life_weeks is not None and not 1 <= self.life_weeks <= 1000:
            raise StreamprocError(f"--life-weeks must be from 1 to 1,000, not {self.life_weeks}.")

    @cached_property
    def profiles(self) -> Floats:
        """The planted layers before any shift, 168 × 4."""
        return planted_profiles()

    def truth(self) -> pl.DataFrame:
        """Per tie: ``a``, ``b``, ``share_<layer>``, ``period_minutes`` or null, and ``bridge``.

        With ``life_weeks``, also ``born`` and ``died``: the Unix seconds of the tie's first life
        that reaches into the feed. A tie is born again 26 weeks after it has died.
        """
        population = self._population
        table = pl.DataFrame(
            {
                "a": self._ids.gather(population.a),
                "b": self._ids.gather(population.b),
                **{f"share_{name}": population.shares[:, j] for j, name in enumerate(NAMES)},
                "period_minutes": pl.Series(population.period).replace(0, None),
                "bridge": population.bridges,
            }
        )
        if (lives := self._lives) is None:
            return table
        return table.with_columns(born=lives.born, died=lives.born + lives.length)

    def contacts(self) -> Iterator[pl.DataFrame]:
        """Tables of ``a``, ``b`` and ``second`` in time order, one for each day with a contact."""
        rng = np.random.default_rng([self.seed, 1])
        population = self._population
        first_day = self._first_day
        conversations = _Conversations(population, rng)
        periodic = _PeriodicContacts(population, self.profiles, rng)
        late: Drawn = np.empty(0, np.int64), np.empty(0)  # Bursts that ran past midnight.
        for day in range(first_day, first_day + 7 * self.weeks):
            shift = self.shift_hours if day - first_day >= 7 * self.shift_week else 0
            hours = np.roll(self.profiles, shift, axis=0).reshape(7, 24, -1)[(day + 3) % 7]
            drawn = [late, periodic.on(day), *conversations.on(day, hours)]
            rows, times = (np.concatenate(part) for part in zip(*drawn, strict=True))
            today = times < (day + 1) * DAY
            late = rows[~today], times[~today]
            if self._lives is not None:
                today &= self._lives.alive(rows, times)
            if today.any():
                yield self._table(rows[today], times[today])

    def _table(self, rows: Ints, times: Floats) -> pl.DataFrame:
        order = np.argsort(times)
        a = self._population.a[rows[order]]
        b = self._population.b[rows[order]]
        seconds = times[order].astype(np.int64)
        return pl.DataFrame({"a": self._ids.gather(a), "b": self._ids.gather(b), "second": seconds})

    @cached_property
    def _population(self) -> Population:
        return draw_population(self.ties, np.random.default_rng([self.seed, 0]))

    @cached_property
    def _lives(self) -> Lives | None:
        if self.life_weeks is None:
            return None
        rng = np.random.default_rng([self.seed, 2])
        return Lives.draw(self.ties, self.life_weeks, self._first_day * DAY, rng)

    @property
    def _first_day(self) -> int:
        return (self.start - date(1970, 1, 1)).days

    @cached_property
    def _ids(self) -> pl.Series:
        """Ids of one length, so that they sort as their numbers do."""
        last = int(self._population.b.max())
        return "p" + pl.int_range(last + 1, eager=True).cast(pl.String).str.zfill(len(str(last)))


class _Conversations:
    """One Poisson process for each layer, whose conversations go to ties by their rates.

    So the work of a day follows its contacts, and not the number of ties.
    """

    def __init__(self, population: Population, rng: np.random.Generator) -> None:
        self._running_rates = [np.cumsum(population.rate * share) for share in population.shares.T]
        self._rng = rng

    def on(self, day: int, hours: Floats) -> Iterator[Drawn]:
        for running, profile in zip(self._running_rates, hours.T, strict=True):
            count = self._rng.poisson(running[-1] * profile.sum())
            points = np.sort(self._rng.uniform(0, running[-1], count))
            rows = np.searchsorted(running[:-1], points, side="right")
            times = day * DAY + draw_seconds(profile, count, self._rng)
            while len(rows):
                yield rows, times
                answered = self._rng.random(len(rows)) > 1 / BURST
                rows = rows[answered]
                times = times[answered] + 1 + self._rng.exponential(REPLY_SECONDS, len(rows))


class _PeriodicContacts:
    """The contacts of periodic ties: a little late each time, and now and then missed."""

    def __init__(self, population: Population, profiles: Floats, rng: np.random.Generator) -> None:
        self._rows = np.flatnonzero(population.period)
        self._period = 60 * population.period[self._rows]
        self._phase = np.empty(len(self._rows))
        layers = population.shares[self._rows].argmax(axis=1)
        for j, profile in enumerate(profiles.T):
            # Day 4 of Unix time is a Monday.
            self._phase[layers == j] = 4 * DAY + draw_seconds(profile, (layers == j).sum(), rng)
        self._rng = rng

    def on(self, day: int) -> Drawn:
        wait = (self._phase - day * DAY) % self._period
        due = (wait < DAY) & (self._rng.random(len(wait)) < PERIODIC_KEPT)
        delay = self._rng.exponential(JITTER_SECONDS, due.sum())
        return self._rows[due], day * DAY + wait[due] + delay
