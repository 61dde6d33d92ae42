"""What a network test declares about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from numpy.random import Generator

from streamproc.network.charts import Chart
from streamproc.network.coverage import Needs
from streamproc.network.evidence import Evidence
from streamproc.network.verdicts import Judgement

R = TypeVar("R", bound=msgspec.Struct)


@dataclass(frozen=True, kw_only=True)
class NetworkTest(Generic[R]):
    """One test of a claim about the network.

    Parameters
    ----------
    name
        The test's key in the report. It also seeds the test's random choices.
    question
        The heading of its section of the page.
    claim
        What the paper found.
    chart_guide
        How to read the charts.
    needs
        How much of the graph must be known for the verdict to mean anything.
    result
        The type of its entry in the report. Stored reports are read with it, so a new field
        needs a default.
    compute
        Makes the result. NumPy values may stand for numbers and lists, and NaN for None.
    judge
        Gives the verdict on a result, and a sentence with the figures behind it.
    draw
        Gives the charts of a result by name. It also gets the names of the layers.
    """

    name: str
    question: str
    claim: str
    chart_guide: str
    needs: Needs
    result: type[R]
    compute: Callable[[Evidence, Generator], R]
    judge: Callable[[R], Judgement]
    draw: Callable[[R, Sequence[str]], dict[str, Chart]]

    def read(self, report: dict[str, Any]) -> R:
        """This test's result in the content of a report.json."""
        return msgspec.convert(report[self.name], self.result)
