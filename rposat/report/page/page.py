"""A page before it is rendered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from rposat.plugin.loaded import LoadedPaper
from rposat.report.page.plot import Plot
from rposat.report.stored import Judged
from rposat.running.result import Result
from rposat.studies.experiments.measurement import Measurement
from rposat.studies.mutation_result import Mutation


@dataclass(frozen=True)
class Page:
    """`context` is what the template shows, and `plots` are all the figures among it."""

    paper: LoadedPaper
    template: str
    title: str
    judged: Judged | Result | Measurement | Mutation
    context: Mapping[str, Any] = field(default_factory=dict)
    plots: Sequence[Plot] = ()

    def plots_by_name(self) -> dict[str, Plot]:
        """A name that is taken gets a number. Some file systems ignore case, so this does too."""
        named: dict[str, Plot] = {}
        for plot in self.plots:
            taken = {name.casefold() for name in named}
            names = (plot.name + f"-{number}" * (number > 1) for number in count(1))
            named[next(name for name in names if name.casefold() not in taken)] = plot
        return named
