"""The page of `compare`."""

from dataclasses import replace
from functools import partial
from math import ceil
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from pydantic import Field

from rposat.errors import printable
from rposat.plugin.loaded import LoadedPaper
from rposat.report.page.page import Page
from rposat.report.page.plot import INK, Plot, logarithmic, positive
from rposat.report.page.stored import Columns, Count, Number, Stored
from rposat.report.page.study import Estimate, Study, Verdict, line_styles
from rposat.report.page.wording import number


class Curve(Columns):
    episodes: list[Count]
    mean: list[Number]
    low: list[Number]
    high: list[Number]


class Exponent(Stored):
    mean: float | None
    low: float | None
    high: float | None
    episodes: list[Count]
    linear_phase: bool
    note: str | None


class Difference(Estimate):
    share: float | None
    verdict: Literal["better", "worse", "undecided", "identical"]


class Standing(Stored):
    regret: Curve
    sat: Curve
    regret_by_episodes: Curve
    exponent: Exponent
    learnt: bool
    policy_moved: Count | None
    worst_sat: Estimate
    sat_usage: float | None
    against_rpo_sat: dict[str, Difference] | None


class LowerBound(Columns):
    episodes: list[Count]
    regret: list[Number]
    epsilon: Number
    minimax_epsilon: Number
    note: str


class Crossover(Stored):
    episodes: Count
    count: Count | None
    count_at_most_variance: Count | None
    observed: Count | None
    episode: Count | None
    largest_count: Count
    verdict: Verdict


class Crossovers(Stored):
    least_episodes: Count | None
    runs: list[Crossover]


class Standings(Study):
    seeds: list[int]
    agents: dict[str, Standing] = Field(min_length=1)
    lower_bound: LowerBound | None
    crossover: Crossovers | None


def compare_page(study: Standings, paper: LoadedPaper) -> Page:
    legend = 0.17 * ceil((len(study.agents) + 1) / 3)
    bands = (
        f"The mean over {len(study.seeds)} seeds, "
        f"and a {100 * study.confidence:g}% band at each episode alone."
    )
    described = {
        "regret": ("Regret, on logarithmic axes", bands),
        "regret_by_episodes": (
            "Regret at the end of separate runs",
            "Each was told its own K. The exponents fit these.",
        ),
        "sat": (
            "The largest SAT sum",
            "The sum of the distances from V* at the visited states, at its worst step.",
        ),
    }
    plots = [
        Plot(
            measure.replace("_", "-"),
            title,
            caption,
            partial(_draw, study, measure),
            size=(5.9, 3.7 + legend),
            margins=(0.75, 0.52 + legend, 0.3, 0.1),
        )
        for measure, (title, caption) in described.items()
    ]
    linear = partial(_draw, study, "regret", linear=True)
    plots.insert(0, replace(plots[0], name="regret-linear", title="Regret, on linear axes", draw=linear))
    return Page(
        paper, "compare.html", f"Agents compared on {study.mdp or 'an MDP'}", study, {"study": study}, plots
    )


def _draw(study: Standings, measure: str, axes: Axes, *, linear: bool = False) -> None:
    curves: dict[str, Curve] = {name: getattr(agent, measure) for name, agent in study.agents.items()}
    episodes = np.array([episode for curve in curves.values() for episode in curve.episodes], float)
    heights = [side for curve in curves.values() for side in (curve.mean, curve.high)]
    for index, ((name, curve), style) in enumerate(
        zip(curves.items(), line_styles(len(curves)), strict=True)
    ):
        x = np.array(curve.episodes, float)
        # Staggered, so that agents whose curves coincide all show.
        spacing = 2 if linear else 8
        every = None if len(x) < 10 else (index % spacing, spacing)
        # matplotlib leaves a label that starts with _ out of the legend.
        axes.plot(x, positive(curve.mean), label=f" {printable(name)}", markevery=every, ms=4, **style)
        axes.fill_between(x, curve.low, curve.high, color=style["color"], alpha=0.1, linewidth=0)
    if study.lower_bound and measure != "sat":
        at, bound = np.array(study.lower_bound.episodes, float), np.array(study.lower_bound.regret)
        axes.plot(at, positive(bound), "--", color=INK, label=" lower bound (Domingues)")
        heights.append(bound[at >= episodes.min()].tolist())
    if linear:
        axes.set(xlim=(0, None), ylim=(0, None))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5))
            axis.set_major_formatter(lambda value, _: number(value))
    else:
        logarithmic(axes, "x", episodes)
        logarithmic(axes, "y", *heights)
    axes.set_xlabel("K" if measure == "regret_by_episodes" else "episode")
