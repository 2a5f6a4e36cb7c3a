"""How `falsify` searches against a probability.

In each round Hypothesis draws MDPs and settings, and steers by how near a few runs of each come to failing.
The most promising of all that were drawn so far then get more runs, and perhaps a test.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from hypothesis import strategies as st

from rposat.errors import InputError
from rposat.running.chances import Sample, Trials, play_trials, seconds_for
from rposat.running.config import RunConfig
from rposat.running.judge import Progress
from rposat.running.playing import play_without_advice
from rposat.running.repeats import seeds_for
from rposat.running.replay import RateWitness, Witness, most_runs, replay_of_rate
from rposat.studies.rate_search import Candidate, RateSearch, Test, plausible_rate
from rposat.studies.search import Attempt, Search

_ROUND, _LONG_ROUND = 40, 8  # candidates, and how many once short runs have exercised nothing
_LONGEST, _LONGEST_COMPILED = 5000, 30_000  # episodes
_PURSUIT = 3  # times as long as the round's own runs took
_TEST, _LAST_TEST = (
    0.4,
    0.05,
)  # the shares of the seconds that one test may take, and that of the closest call
_LAST_RUNS = 200


class _OutOfTime(Exception):
    """Abandons a sample. One that the clock cut short was not of a fixed size, so it decides nothing."""


class RateRounds:
    """One search against a probability. `run` does it, and `findings` are the fields of its result."""

    def __init__(self, seconds: float, examples: int, progress: Progress | None, seed: int) -> None:
        self._search: Search[Witness] = Search(self._screen, seconds, examples, progress)
        self._rates = RateSearch(seed, _TEST * seconds, self._play, for_replay=True)
        self._candidates: list[Candidate] = []
        self._test: Test | None = None
        self._reserve = _LAST_TEST * seconds

    def run(self, candidates: st.SearchStrategy[Witness]) -> None:
        search, rates, size = self._search, self._rates, _ROUND
        with suppress(_OutOfTime):
            while (
                not (self._test or search.out_of_time)
                and (left := search.most_examples - search.examples) > 0
            ):
                (seed,), before = seeds_for(f"round {search.examples}", rates.seed, 1), rates.spent
                if search.examples and not search.exercised:
                    candidates, size = candidates.map(_lengthened), _LONG_ROUND
                search.run(candidates, seed, min(size, left))
                chance = _witness(self._candidates[0]).chance
                self._test = rates.pursue(chance, self._candidates, _PURSUIT * (rates.spent - before))
        self._reserve = 0
        if not self._test and search.exercised:
            closest = max(self._candidates, key=_nearness)
            afforded = int(_LAST_TEST * search.seconds / seconds_for(closest.config) / 2)
            runs = max(1, min(_LAST_RUNS, afforded, search.most_examples, most_runs(closest.config)))
            with suppress(_OutOfTime):
                self._test = rates.test(_witness(closest).chance, closest, runs)

    def findings(self) -> dict[str, Any]:
        search, test = self._search, self._test
        usages = (
            trial.usage for one in self._candidates for run in one.trials.values() for trial in run.values()
        )
        found = {
            "examples": search.examples,
            "exercised": search.exercised,
            "runs": self._rates.runs,
            "out_of_time": search.out_of_time,
            "usage": max(filter(None, usages), default=None),
        } | dict.fromkeys(["witness", "replay", "closest"])
        if not test:
            return found
        rate = test.rate
        assert rate.confidence
        tested = replace(
            _witness(test.candidate), seed=test.seed, runs=rate.failures.runs, confidence=rate.confidence
        )
        if rate.verdict != "contradicted":
            return found | {"closest": tested, "sample": Sample.of(tested, tested.chance, rate)}
        replayed = replay_of_rate(tested, rate)
        return found | {"witness": tested, "replay": replayed, "sample": replayed.sample}

    def _screen(self, witness: Witness) -> Attempt:
        if not self._candidates:
            _refuse_unchecked(witness)
        candidate = Candidate(witness)
        self._rates.screen(candidate)
        self._candidates.append(candidate)
        trials = list(_witness(candidate).chance.in_each(candidate.trials).values())
        return Attempt(plausible_rate(trials), any(one.exercised for one in trials))

    def _play(self, config: RunConfig, seeds: Sequence[int]) -> Trials:
        search = self._search

        def watch_the_clock(done: int, total: int) -> None:
            if search.progress:
                search.progress(int(100 * min(1 - search.seconds_left / search.seconds, 1)), 100)
            if search.seconds_left < self._reserve and done < total and self._candidates:
                search.out_of_time = True
                raise _OutOfTime

        try:
            return play_trials(config, seeds, watch_the_clock)
        except InputError as error:
            H, S, A = config.mdp.costs.shape
            raise InputError(f"With S={S}, A={A}, H={H}: {error}") from None


def _lengthened(witness: Witness) -> Witness:
    longest = _LONGEST_COMPILED if witness.agent.compiled else _LONGEST
    return replace(witness, settings=replace(witness.settings, episodes=min(30 * witness.length, longest)))


def _refuse_unchecked(witness: Witness) -> None:
    for result in play_without_advice(witness).values():
        if result.outcome == "skipped":
            raise InputError(f"{result.id} cannot be checked on {witness.agent.name}. {result.reason}")


def _witness(candidate: Candidate) -> RateWitness:
    return cast(RateWitness, candidate.config)


def _nearness(candidate: Candidate) -> tuple[float, float]:
    """Rank a candidate by how often it failed for what it is allowed, and then by its mean usage."""
    chance = _witness(candidate).chance
    trials = chance.in_each(candidate.trials).values()
    # A candidate with few runs may have failed in all of them by luck, so it is credited with some that held.
    failures = sum(bool(one.failed_at) for one in trials) / (len(trials) + 20)
    usage = sum(one.usage or 0.0 for one in trials) / (len(trials) + 1)
    return failures / chance.bound(candidate.config), usage
