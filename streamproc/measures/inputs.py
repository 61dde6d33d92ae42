"""What a measure is computed from."""

from dataclasses import dataclass
from functools import cached_property

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.maths.contacts import Contacts
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.shares import bic_shares
from streamproc.maths.spectrum import Peaks
from streamproc.settings import Model
from streamproc.units import DAY


@dataclass(frozen=True)
class Inputs:
    """A batch of ties, each with at least one contact. The batch may be empty.

    What several measures need is a cached property, so that it is worked out once.

    Parameters
    ----------
    counted
        Each tie's contacts in the window, without those that ``--merge-within`` does not count.
    peaks
        The largest peaks of each tie's spectrum.
    model
        The settings.
    basis
        Only for a measure that is declared with ``needs_basis``.
    """

    counted: Contacts
    peaks: Peaks
    model: Model
    basis: Basis

    @cached_property
    def hours(self) -> Histories:
        """Each counted contact's hour on the local clock, since a Monday midnight.

        They are in the order of the contacts. They may repeat, and where contacts have offsets of
        their own, they may go back.
        """
        return Histories(self.counted.offsets, self.counted.local_hours(self.model.zone))

    @cached_property
    def histograms(self) -> Histograms:
        """The counted contacts by hour of the week."""
        return Histograms.of(self.hours)

    @cached_property
    def days(self) -> Histories:
        """Each tie's active days: the distinct UTC days, since 1970, with a counted contact."""
        return self.counted.distinct(self.counted.times // DAY)

    @cached_property
    def shares(self) -> Floats:
        """A row for each tie and a column for each layer. It needs the basis."""
        return bic_shares(self.histograms, self.basis.profiles)
