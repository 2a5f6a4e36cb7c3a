"""Tell whether a claim fails only because the MDP changes with the step, by playing stationary twins.

A *twin* of a run is the same run on the MDP that has one step's transitions and costs at every step. Many
papers assume such an MDP and say so only in passing.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from rposat.claims.common import LEARNER, OPTIMISTIC, VALUE_ITERATION
from rposat.claims.outcomes import ClaimResult
from rposat.errors import InputError
from rposat.plugin.assumptions import stationary_twin, step_dependence
from rposat.plugin.paper import Paper
from rposat.running.config import RunConfig, build_snapshot
from rposat.running.playing import play_without_advice
from rposat.running.result import Result
from rposat.trace.settings import STATIONARY

DECLARE_IT = f'If stationary MDPs are meant, declare assumes="{STATIONARY}", or give --assumes {STATIONARY}.'
_HINT = f"This MDP is step-dependent, and the claim held on stationary versions of it. {DECLARE_IT}"
_GENERAL_SPECS = (LEARNER.name, OPTIMISTIC.name, VALUE_ITERATION.name)

Config = TypeVar("Config", bound=RunConfig)


def leaves_it_open(paper: Paper) -> bool:
    """Whether nobody has said which MDPs the paper is for."""
    return paper.assumes is None and STATIONARY not in paper.assumed


def twins_of(config: Config) -> Iterator[Config]:
    """Yield the twins of the first, last and middle steps. A run from a stored snapshot has none."""
    H, recipe = config.mdp.horizon, config.origin
    for h in dict.fromkeys([0, H - 1, H // 2]):
        mdp = stationary_twin(config.mdp, h)
        if not config.start.episode:
            yield replace(config, mdp=mdp)
        elif isinstance(recipe, Mapping):
            start = build_snapshot(config.paper, mdp, **{**recipe, "episode": config.start.episode})
            yield replace(config, mdp=mdp, snapshot=start)


def holds_if_stationary(id: str, failing: Iterable[RunConfig]) -> bool:
    """Whether the runs in which a claim failed are all step-dependent, and it holds on their twins.

    No twin may violate it, and some twin must exercise it.
    """
    failing, is_exercised = list(failing), False
    if not all(step_dependence(config.mdp) for config in failing):
        return False
    try:
        for config in failing:
            outcomes = set()
            for twin in twins_of(config):
                outcomes.add(play_without_advice(twin)[id].outcome)
                if "violated" in outcomes:
                    return False
            if not outcomes:
                return False
            is_exercised |= "held" in outcomes
    except InputError:  # an agent that cannot play a twin shows nothing
        return False
    return is_exercised


def checking(config: RunConfig, id: str) -> RunConfig:
    """Return the same run, with only this claim to check."""
    return replace(config, spec=config.spec.narrowed_to([one for one in config.spec.owes if one.id == id]))


def hinted(found: ClaimResult, failing: Iterable[RunConfig]) -> ClaimResult:
    """Add a hint to a claim that failed in these runs, if it holds on their twins."""
    failing, violation = [checking(config, found.id) for config in failing], found.first_violation
    if not (violation and failing and all(config.spec.owes and _may_assume(config) for config in failing)):
        return found
    if not holds_if_stationary(found.id, failing):
        return found
    return found.with_hint(" ".join(filter(None, [violation.hint, _HINT])))


def with_twin_hints(result: Result, config: RunConfig) -> Result:
    """Add that hint to the first claim that fails the run. The twins play ten times as far as it held."""
    if not (result.failed and (violation := result.failed[0].first_violation)):
        return result
    if violation.episode <= config.start.episode:  # it failed in another run, from episode 1
        return result
    length = min(config.length, max(10 * (violation.episode - config.start.episode), 2000))
    found = hinted(result.failed[0], [replace(config, last_episode=config.start.episode + length)])
    return replace(result, claims={**result.claims, found.id: found})


def _may_assume(config: RunConfig) -> bool:
    """A user's agent under a general spec follows no paper, so the paper's word does not speak for it."""
    return leaves_it_open(config.paper) or (not config.agent.paper and config.spec.name in _GENERAL_SPECS)
