"""Collect the curves for a run's report while the monitor checks its blocks.

A bound's history is reduced to its worst point in each bucket of episodes. Buckets are log-spaced in the
episodes played, so they depend on neither K nor the block size.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rposat.claims.claim import Claim
from rposat.claims.comparison import Comparison, Relation
from rposat.claims.evidence import Evidence
from rposat.claims.monitor import Monitor, episode_of
from rposat.claims.sides import sides_of
from rposat.claims.tally import Tally, tally_block, tally_episodes, tally_places
from rposat.plugin.paper import Paper
from rposat.running.curves import BoundCurve, Curves

BUCKETS_PER_DECADE = 16
# The last episode of each bucket, counted from the start of the trace. Each power of ten ends one.
BUCKET_ENDS = np.unique(
    np.floor(10 ** (np.arange(18.5 * BUCKETS_PER_DECADE) / BUCKETS_PER_DECADE)).astype(int)
)


class Stretch(NamedTuple):
    """The episodes `begin:end` of a block, which all lie in one bucket."""

    bucket: int
    begin: int
    end: int


def stretches(played: int, episodes: int) -> Iterator[Stretch]:
    """Cut a block of this many `episodes`, which follows `played` others, where its buckets end."""
    bucket, begin = int(np.searchsorted(BUCKET_ENDS, played + 1)), 0
    while begin < episodes:
        end = min(int(BUCKET_ENDS[bucket]) - played, episodes)
        yield Stretch(bucket, begin, end)
        bucket, begin = bucket + 1, end


class Rank(NamedTuple):
    """Orders points so that a worse one is greater. A violation counts as exercised, and NaN has usage ∞."""

    exercised: bool
    usage: float


class Point(NamedTuple):
    rank: Rank
    episode: int
    left: float
    right: float


class ThinnedBound:
    """Keeps the worst point so far in each bucket. Among equally bad points it keeps the earliest."""

    def __init__(self, claim: str, comparison: Comparison) -> None:
        self._names = (claim, comparison.part, comparison.relation == Relation.BETWEEN)
        self._points: dict[int, Point] = {}

    def add(self, run: Evidence, comparison: Comparison, played: int, judged: int) -> None:
        """Take in the first `judged` episodes of a block that follows `played` others."""
        everywhere, as_if_exercised = replace(comparison, exercised=True), None
        pieces = list(stretches(played, min(judged, comparison.left.shape[-1])))
        if len(pieces) == 1 and (best := self._points.get(pieces[0].bucket)):
            # Most blocks of a long run lie in one bucket and beat nothing, which a quicker pass can show.
            count, _, usage = tally_block(comparison, run.tolerance, best.rank.usage)
            if not (best.rank.exercised or count):
                usage = tally_block(everywhere, run.tolerance, best.rank.usage)[2]
            if Rank(count > 0, usage) <= best.rank:
                return
        as_judged = tally_episodes(comparison, run.tolerance)
        for stretch in pieces:
            known = self._points.get(stretch.bucket)
            exercised = bool(as_judged.exercised[stretch.begin : stretch.end].any())
            if not exercised:
                if known and known.rank.exercised:
                    continue
                as_if_exercised = as_if_exercised or tally_episodes(everywhere, run.tolerance)
            tally = as_judged if exercised else as_if_exercised
            assert tally is not None
            t = _worst(tally, stretch.begin, stretch.end)
            if t is not None and (known is None or Rank(exercised, tally.usage[t]) > known.rank):
                sides = _worst_sides(run, comparison if exercised else everywhere, t)
                episode = episode_of(run, comparison, t)
                self._points[stretch.bucket] = Point(Rank(exercised, float(tally.usage[t])), episode, *sides)

    def curve(self) -> BoundCurve:
        points = [self._points[bucket] for bucket in sorted(self._points)]
        return BoundCurve(
            *self._names,
            episode=tuple(point.episode for point in points),
            left=tuple(point.left for point in points),
            right=tuple(point.right for point in points),
            usage=tuple(point.rank.usage for point in points),
            exercised=tuple(point.rank.exercised for point in points),
        )


def _worst(tally: Tally, begin: int, end: int) -> int | None:
    usage = np.where(tally.exercised[begin:end] > 0, tally.usage[begin:end], -1)
    worst = int(usage.argmax())
    return begin + worst if usage[worst] >= 0 else None


def _worst_sides(run: Evidence, comparison: Comparison, t: int) -> tuple[float, float]:
    """Return both sides of the comparison at the worst place in one episode."""
    by_place = tally_places(comparison, run.tolerance, t)
    place = _worst(by_place, 0, len(by_place.usage))
    assert place is not None
    return comparison.sides_at(comparison.place(place, t))


class CurveKeeper:
    """Watches a monitor. A claim's curves end at the episode in which its premise failed, if one has."""

    def __init__(self, paper: Paper, claims: Iterable[Claim], monitor: Monitor) -> None:
        self._claims = {claim.id: claim for claim in claims}
        self._monitor = monitor
        self._bounds: dict[tuple[str, str], ThinnedBound] = {}
        self._regret: dict[int, tuple[int, float]] = {}
        self._papers = paper.figures.curves()
        # The report finds the sides of these claims in the paper. Those of any other are stored.
        self._known = {id for id, claim in paper.catalogue.claims.items() if claim.pure}

    def __call__(self, run: Evidence, compared: dict[str, list[Comparison]]) -> None:
        done = run.history.episode
        played = done - run.history.start.episode
        for id in self._claims:
            failure = self._monitor.scores[id].failed_premise
            for comparison in compared.get(id, ()):
                if comparison.relation in (Relation.AT_MOST, Relation.BETWEEN):
                    bound = self._bounds.setdefault((id, comparison.part), ThinnedBound(id, comparison))
                    bound.add(run, comparison, played, failure[1] - done - 1 if failure else run.B)
        pieces = list(stretches(played, run.B))
        self._regret |= {bucket: (done + end, float(run.regret[0, end - 1])) for bucket, _, end in pieces}
        if self._papers:
            self._papers.add(run, pieces)

    def curves(self) -> Curves:
        episodes, regret = zip(*self._regret.values(), strict=True)
        bounds = tuple(
            curve if id in self._known else replace(curve, sides=sides_of(self._claims[id], part))
            for (id, part), bound in self._bounds.items()
            if (curve := bound.curve()).episode
        )
        return Curves(episodes, regret, bounds, **(self._papers.fields() if self._papers else {}))
