"""The independent runs of an audit, which judge each statement that holds only with high probability."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rposat.claims.outcomes import ClaimResult
from rposat.plugin.cases import Case
from rposat.plugin.paper import Paper
from rposat.running.cases import config_of
from rposat.running.chances import Chance, Sample, chance_of, cut_after, play_trials, seconds_for, trial_of
from rposat.running.rates import frequency, runs_needed, union
from rposat.running.repeats import seeds_for
from rposat.studies.audit.judging import Gathered
from rposat.studies.rate_search import Candidate, RateSearch, plausible_rate

# These budgets are in estimated seconds. A statement that no run comes near spends little of them.
_SCREENED_RUN, _SCREENED_COMPILED_RUN = 0.15, 0.03  # one run of a candidate that is screened
_PURSUIT, _TEST = 9.0, 12.0  # further screening of those that look bad, and one test
_SUPPORT, _COSTLY_SUPPORT = 1.0, 6.0  # the runs that support a statement, and if only long ones exercise it
_DEEP = 10  # a deep audit has this many times as much
_SHORTER = [10 * 5**rung for rung in range(9)]
_CONFIDENCE = 0.99  # of the runs that support a statement. They never refute one
_FEWEST_RUNS, _MOST_RUNS = 5, 100


def sampled(
    gathered: Gathered, cases: Sequence[Case], *, of_any_agent: bool, workers: int | None = 1
) -> dict[str, Sample]:
    """Play independent runs for the statements that are judged by their rate.

    They repeat the suite's cases at several lengths. Unless they are `of_any_agent`,
    a case counts only for the claims that the paper asserts of its agent.
    """
    paper = gathered.paper
    named = {id: chance_of(paper, paper.outline.statements[id]) for id in gathered.judged}
    chances = list(dict.fromkeys(filter(None, named.values())))
    scale, claims = _DEEP if gathered.deep else 1, {id for chance in chances for id in chance.claims}
    search = RateSearch(0, scale * _TEST, partial(play_trials, workers=workers))
    in_suite: dict[Candidate, set[str]] = {}
    for case in cases:
        run = gathered.runs[case.name]
        watched = [id for id in run if id in claims and run[id].outcome != "skipped"]
        if not of_any_agent:
            known = paper.catalogue.claims
            watched = [
                id for id in watched if run.agent in [a.name for a in paper.agents_meant_by(known[id])]
            ]
        if watched and not (run.outside_premises or run.from_episode):
            in_suite |= dict(_candidates(search, paper, case, {id: run[id] for id in watched}))
    for candidate in in_suite:
        longest = _SCREENED_COMPILED_RUN if candidate.config.agent.compiled else _SCREENED_RUN
        if seconds_for(candidate.config) < scale * longest:
            search.screen(candidate)
    found = {}
    for chance in sorted(chances, key=lambda one: -len(one.claims)):  # whose runs may serve the others
        own = {one: seen for one, seen in in_suite.items() if _watches(one, chance)}
        found[chance] = _judged(search, chance, own, scale * _PURSUIT / min(len(chances), 3), scale)
    return {id: sample for id, chance in named.items() if chance and (sample := found[chance])}


def _candidates(
    search: RateSearch, paper: Paper, case: Case, results: Mapping[str, ClaimResult]
) -> Iterator[tuple[Candidate, set[str]]]:
    """Yield a case and shorter versions of it, each with the claims that the suite saw it exercise."""
    config = config_of(paper, case).watching(results)
    trials = {id: trial_of(result) for id, result in results.items()}
    yield Candidate(config), {id for id, trial in trials.items() if trial.exercised}
    for episodes in _SHORTER:
        if 2 * episodes <= config.length:
            yield Candidate(replace(config, last_episode=None).with_settings(episodes=episodes)), set()
    if failed_at := union(trials.values()).failed_at:  # so it is worth screening, whatever that costs
        suspect = Candidate(cut_after(config, failed_at))
        search.screen(suspect, 6)
        yield suspect, set()


def _watches(candidate: Candidate, chance: Chance) -> bool:
    return any(claim.id in chance.claims for claim in candidate.config.spec.owes)


def _judged(
    search: RateSearch, chance: Chance, candidates: Mapping[Candidate, set[str]], seconds: float, scale: int
) -> Sample | None:
    """Try to refute a probability. Failing that, bound its rate on the case that tests it best."""
    support, test = None, search.pursue(chance, candidates, seconds)
    if not test and (chosen := _best_for_support(chance, candidates, scale)):
        config = chosen.config
        wanted = min(_MOST_RUNS, runs_needed(chance.bound(config), _CONFIDENCE))
        runs = max(_FEWEST_RUNS, min(wanted, int(scale * _COSTLY_SUPPORT / seconds_for(config))))
        rate = chance.rate(config, search.sample(chosen, seeds_for("support", 0, runs)), _CONFIDENCE)
        support = Sample.of(config, chance, rate)
        if rate.failures.share > rate.bound:
            test = search.pursue(chance, [chosen], seconds / 2)
    if test:
        return Sample.of(test.candidate.config, chance, test.rate)
    for candidate in candidates:
        if _is_in_doubt(chance, candidate):
            rate = chance.rate(candidate.config, candidate.trials, _CONFIDENCE)
            rate = replace(rate, verdict="inconclusive", reason="Only a fresh sample could refute it.")
            return replace(Sample.of(candidate.config, chance, rate), in_doubt=True)
    if support and support.rate.verdict == "contradicted":  # and further runs did not bear that out
        return replace(support, rate=replace(support.rate, verdict="inconclusive"), in_doubt=True)
    return support


def _best_for_support(
    chance: Chance, candidates: Mapping[Candidate, set[str]], scale: int
) -> Candidate | None:
    """Choose among the runs with S, A, H ≥ 2 that exercise the most claims.

    One that has supported another statement costs nothing more. Otherwise take the one that comes nearest to
    failing among those that are cheap enough, or else the cheapest.
    """

    (first_seed,) = seeds_for("support", 0, 1)

    def exercised(one: Candidate) -> int:
        seen = {id for run in one.trials.values() for id, trial in run.items() if trial.exercised}
        return len((seen | candidates[one]) & set(chance.claims))

    def merit(one: Candidate) -> tuple[int, bool, float, float, int]:
        cost = max(seconds_for(one.config) * 50, scale * _SUPPORT)
        nearness = plausible_rate(list(chance.in_each(one.trials).values()))
        return exercised(one), first_seed in one.trials, -cost, round(nearness, 1), one.config.length

    full_size = [one for one in candidates if min(one.config.mdp.costs.shape) >= 2 and exercised(one)]
    return max(full_size, key=merit, default=None)


def _is_in_doubt(chance: Chance, candidate: Candidate) -> bool:
    failures = sum(bool(one.failed_at) for one in chance.in_each(candidate.trials).values())
    return failures > 1 and frequency(failures, len(candidate.trials), 0.95).low > chance.bound(
        candidate.config
    )
