"""What a paper leaves to chance, how often it may fail, and the independent runs that measure that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rposat.claims.claim import Claim
from rposat.claims.outcomes import ClaimResult
from rposat.plugin.paper import Paper
from rposat.plugin.statements import Statement
from rposat.running.config import RunConfig
from rposat.running.judge import Progress
from rposat.running.playing import play_without_advice
from rposat.running.rates import Rate, Trial, confidence_of, rate_of, runs_to_refute, union
from rposat.running.repeats import Repeat, run_repeats, seeds_for
from rposat.running.result import Result
from rposat.stored import Count, Number

Trials = Mapping[int, Mapping[str, Trial]]  # by seed, and then by claim


@dataclass(frozen=True)
class Chance:
    """The assertion that, except with probability `share`·δ, none of the `claims` fails in a run."""

    claims: tuple[str, ...]
    share: float

    @classmethod
    def of(cls, paper: Paper, claims: Sequence[Claim]) -> "Chance":
        """Allow these claims all that the paper can be read to allow them.

        Failure events that each declare a share of δ get the sum. Otherwise the paper has asserted no split,
        so they get the whole of δ, or more if the events that they may rest on add up to more.
        """
        known = paper.catalogue.claims
        events = [known[id] for id in paper.catalogue.failure_events]
        shares = [one.failure_event for one in (claims if all(c.failure_event for c in claims) else events)]
        share = sum(1 / max(len(events), 1) if one is True else one for one in shares)
        is_declared = not any(isinstance(one.failure_event, bool) for one in claims)
        return cls(tuple(one.id for one in claims), share if is_declared else max(1.0, share))

    def bound(self, config: RunConfig) -> float:
        """Return the probability with which it may fail in this run."""
        return float(f"{self.share * config.settings.delta:.12g}")

    def in_each(self, trials: Trials) -> dict[int, Trial]:
        """Return what became of the union of the claims in each run."""
        return {seed: union(run[id] for id in self.claims if id in run) for seed, run in trials.items()}

    def rate(self, config: RunConfig, trials: Trials, confidence: float) -> Rate:
        return rate_of(self.in_each(trials), self.bound(config), confidence)


@dataclass(frozen=True)
class Sample:
    """Independent runs of one MDP: what they played, and the rate at which any of `claims` failed.

    violated  if the rate is contradicted, what those claims gave in the first run that failed
    in_doubt  the runs suggest a rate above the bound, and do not show it
    """

    claims: tuple[str, ...]
    mdp: str
    episodes: Count
    delta: Number
    rate: Rate
    violated: tuple[ClaimResult, ...] = ()
    in_doubt: bool = False

    @classmethod
    def of(cls, config: RunConfig, chance: Chance, rate: Rate) -> "Sample":
        H, S, A = config.mdp.costs.shape
        mdp, settings = config.mdp.name or f"an MDP with S = {S}, A = {A}, H = {H}", config.settings
        violated: tuple[ClaimResult, ...] = ()
        if rate.verdict == "contradicted":
            failing = replace(config, seed=rate.first_seed)
            run = play_without_advice(failing)
            violated = tuple(run[id] for id in chance.claims if id in run and run[id].first_violation)
        return cls(chance.claims, mdp, settings.episodes, settings.delta, rate, violated)

    def contradicts(self, chance: Chance) -> bool:
        """Whether these runs refute `chance`, which may be about more claims and have a larger share of δ."""
        return {*self.claims} <= {*chance.claims} and self.rate.failures.low > chance.share * self.delta

    def describe(self) -> str:
        rate, seen = self.rate, self.rate.failures
        sentences = [
            f"On {self.mdp}, with K = {self.episodes:,} and δ = {self.delta:g}, it {rate.describe()}."
        ]
        if rate.verdict != "contradicted" and not self.in_doubt:
            sentences.append(f"That bounds its rate there by {seen.high:.3g}.")
            if rate.exercised < seen.runs:
                sentences.append(f"It could have failed in {rate.exercised:,} of those runs.")
        return " ".join(sentences)


def chance_of(paper: Paper, statement: Statement) -> Chance | None:
    """Return what a statement asserts if it is judged by its rate, and None if one run can decide it.

    A run decides a "likely" statement only if the paper's failure events can show that it was not unlucky.
    """
    known = paper.catalogue.claims
    claims = [known[id] for id in statement.claims if id in known]
    is_of_events = statement.nature in ("likely", "always") and all(one.failure_event for one in claims)
    is_unguarded = statement.nature == "likely" and not paper.catalogue.failure_events
    is_rated = statement.nature == "probability" or is_of_events or is_unguarded
    return Chance.of(paper, claims) if claims and is_rated else None


def is_left_to_chance(paper: Paper, claim: Claim) -> bool:
    """Whether the paper allows this claim to fail in some runs, so that one violation shows nothing."""
    naming = [one for one in paper.outline.statements.values() if claim.id in one.claims]
    rated = [chance_of(paper, one) is not None for one in naming if one.nature != "order"]
    return bool(claim.failure_event) or (bool(rated) and all(rated))


def trial_of(result: ClaimResult) -> Trial:
    violation = result.first_violation
    # A violation in the state before the first episode counts as one in that episode.
    failed_at = max(violation.episode, 1) if violation else None
    return Trial(result.outcome in ("held", "violated"), failed_at, result.usage)


def cut_after(config: RunConfig, episode: int) -> RunConfig:
    """End a run well after the episode in which it failed. K is kept, so its rate can only fall."""
    length = 4 * max(episode - config.start.episode, 1)
    return replace(config, last_episode=config.start.episode + length) if length < config.length else config


def seeds_of_sample(seed: int, runs: int) -> list[int]:
    """Return the seeds of the runs that test a rate, which a witness stores as these two numbers."""
    return seeds_for("rate", seed, runs)


def play_trials(
    config: RunConfig, seeds: Sequence[int], progress: Progress | None = None, workers: int | None = 1
) -> Trials:
    """Play the run once for each seed. Runs that are too brief to repay any workers stay in this process."""
    repeat, is_brief = Repeat.of(config, seeds, _trials), len(seeds) * seconds_for(config) < 0.25
    run_repeats([repeat], workers=1 if is_brief else workers, progress=progress)
    return repeat.values


def _trials(config: RunConfig) -> dict[str, Trial]:
    return {id: trial_of(result) for id, result in play_without_advice(config).items()}


def seconds_for(config: RunConfig) -> float:
    """Estimate how long a run takes. Budgets use this and no clock, so that every machine plays the same."""
    checking = 8e-8 * config.mdp.costs.size
    playing = 0 if config.agent.compiled else 3e-5 * (config.mdp.horizon + 1)
    return 0.004 + config.length * (checking + playing)


_SECONDS_ON_BAD_LUCK = 3
_FEWEST_RUNS = 20


def without_bad_luck(config: RunConfig, result: Result) -> Result:
    """If a suite's run failed only as the paper allows, return a run of the same case that did not.

    A claim that is left to chance is judged on fresh runs, and its violation stands if they contradict its
    probability. So does a violation that bad luck cannot explain.
    """
    paper, owed = config.paper, {one.id: one for one in config.spec.owes}
    unlucky = [owed[one.id] for one in result.failed if one.id in owed]
    if not (unlucky := [one for one in unlucky if is_left_to_chance(paper, one)]):
        return result
    chance, confidence = Chance.of(paper, unlucky), confidence_of(1)
    first = union(trial_of(result[id]) for id in chance.claims).failed_at or 1
    shorter = cut_after(config.watching(chance.claims), first)
    enough = runs_to_refute(1, chance.bound(config), confidence, most=1000) or 0
    runs = max(_FEWEST_RUNS, enough, min(100, int(_SECONDS_ON_BAD_LUCK / seconds_for(shorter))))
    trials = play_trials(shorter, seeds_for("bad luck", config.seed or 0, runs))
    rate = chance.rate(config, trials, confidence)
    if rate.verdict == "contradicted":
        last = shorter.start.episode + shorter.length
        hint = f"That is no bad luck: by episode {last:,} it {rate.describe()}."
        return replace(result, claims={**result, **{id: result[id].with_hint(hint) for id in chance.claims}})
    notice = f"Seed {config.seed} was unlucky for {' or '.join(chance.claims)}, which {rate.describe()}."
    standing = {
        one.id: one for one in result.failed if not _is_bad_luck(paper, owed.get(one.id), one, chance)
    }
    for seed in (seed for seed, trial in chance.in_each(trials).items() if not trial.failed_at):
        again = replace(config, seed=seed)
        other = play_without_advice(again, curves=bool(result.curves))
        if not any(is_left_to_chance(paper, owed[one.id]) for one in other.failed):
            return replace(other, claims={**result, **other, **standing}, notices=(*other.notices, notice))
    allowed = {id: replace(result[id], tolerated=True, reason=notice) for id in chance.claims}
    return replace(result, claims={**result, **allowed})


def _is_bad_luck(paper: Paper, claim: Claim | None, found: ClaimResult, chance: Chance) -> bool:
    """Whether a violation is one of the unlucky ones, or is of a claim that is owed only until those."""
    if found.id in chance.claims:
        return True
    natures = {one.nature for one in paper.outline.statements.values() if found.id in one.claims}
    is_conditional = bool(claim and claim.rests_on_bonus) or (
        bool(natures) and not natures & {"always", "step"}
    )
    return is_conditional and bool(found.first_violation and found.first_violation.after_failure_event)
