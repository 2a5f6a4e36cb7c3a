"""Play an agent on an MDP and check its claims, with any further runs that the verdict needs."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rposat.claims.catalogue import Chosen
from rposat.claims.claim import Claim
from rposat.files import StrPath
from rposat.mdp import MDP
from rposat.plugin.load import AnyAgent, AnyPaper
from rposat.running.config import RunConfig
from rposat.running.judge import Progress, with_advice
from rposat.running.next_run import longer_run, with_next_step
from rposat.running.opening import has_opening, with_opening
from rposat.running.playing import play_once
from rposat.running.probes import with_probes
from rposat.running.result import Result
from rposat.running.twins import with_twin_hints
from rposat.trace import Snapshot
from rposat.trace.settings import Assumes


def run(
    mdp: MDP | StrPath,
    episodes: int | float | str | None = None,
    *,
    paper: AnyPaper = None,
    assumes: Assumes = None,
    agent: AnyAgent | None = None,
    snapshot: Snapshot | StrPath | Mapping[str, Any] | None = None,
    rng: int | np.random.Generator | None = 0,
    delta: float = 0.1,
    bonus_scale: float = 1.0,
    lagged: bool = False,
    settings: Mapping[str, Any] | None = None,
    spec: str | None = None,
    claims: Chosen = None,
    extra_claims: Iterable[Claim | str] = (),
    require: str | Iterable[str] | None = None,
    waive: str | Iterable[str] = (),
    stop_after: int | float | str | None = None,
    record: StrPath | None = None,
    curves: bool = False,
    progress: Progress | None = None,
    **flags: Any,
) -> Result:
    """Play an agent on an MDP, check its claims in every episode, and return the `Result`.

    A claim is *exercised* wherever it could have failed. A run passes if no claim fails and every required
    claim is exercised.

    mdp           an MDP, a family such as "river-swim:states=3,horizon=3", a file, or "gym:ID"
    episodes      how many to play, as 2000, 2e3 or "2e3". By default 10⁶ for a compiled agent and 20,000 for
                  one in Python; from a snapshot, the paper chooses. "auto" tries longer and longer runs to
                  exercise every required claim
    paper         whose claims to check: an installed paper's name, "module:PAPER", "file.py:PAPER" or a
                  Paper. By default the built-in one, or the PAPER of an agent "PAPER/NAME"
    assumes       assumptions to add to the paper's: any of "stationary" and "known-rewards", as a list or
                  with commas. An MDP that breaks one is refused
    agent         the name of one of the paper's agents, "PAPER/NAME", a class, "module:Class" or
                  "file.py:Class". By default the paper's first agent
    snapshot      a state to start from: a Snapshot, its file, or a dict of arguments for `rposat.snapshot`.
                  K is then the snapshot's episode plus `episodes`. The agent's first episodes are checked
                  too, unless the dict names an episode
    rng           a seed. Given a Generator, or None for fresh entropy, the run draws a seed and records it.
                  The seed also governs the agent's own draws from `np.random`, `random` and `settings.rng`
    delta         δ, the probability with which the paper's bounds may fail
    bonus_scale   multiplies the bonus. At any value but 1, the run is outside the paper's premises
    lagged        compute Q^k from the episodes before k, and count episode k only afterwards
    settings      a dict of values for any further settings that the paper declares
    spec          the name of the `Spec` that lists the claims to check. By default the agent's own
    claims        check only these claims, given as ids or as claims
    extra_claims  claims of your own to check as well, each a claim or "file.py:name"
    require       the ids of the claims that must be exercised, in place of the spec's list, or "none"
    waive         any of the empirical claims "learns", "values-converge" and "policy-improves" to leave out
    stop_after    stop after this many episodes, while the agent still plans for all the `episodes`
    record        a folder to write the trace to, for `rposat.check`
    curves        keep the curves that the HTML report plots, in `result.curves`
    progress      a function that is called as `progress(done, total)` while the work advances
    flags         the settings for which the paper declares a flag, each as a keyword of its own name

    The uniform policy on this bandit costs 0.5 an episode and the best arm 0.2, so the regret is 0.3·K:

    >>> import rposat
    >>> result = rposat.run("bandit:costs=0.2/0.8", 100, agent="uniform", claims="well-formed")
    >>> result["well-formed"].outcome, round(result.regret, 6)
    ('held', 30.0)
    """
    config = RunConfig.of(
        mdp,
        episodes,
        paper=paper,
        assumes=assumes,
        agent=agent,
        snapshot=snapshot,
        rng=rng,
        delta=delta,
        bonus_scale=bonus_scale,
        lagged=lagged,
        settings=settings,
        spec=spec,
        claims=claims,
        extra_claims=extra_claims,
        require=require,
        waive=waive,
        stop_after=stop_after,
        **flags,
    )
    return play(config, record=record, curves=curves, progress=progress)


def play(
    config: RunConfig,
    *,
    record: StrPath | None = None,
    curves: bool = False,
    progress: Progress | None = None,
    advise: bool = True,
    announce: Callable[[Result], None] | None = None,
    in_suite: bool = False,
) -> Result:
    """Play a run and return its result. `record`, `curves` and `progress` are as in `rposat.run`.

    advise    work out what would exercise the claims that this run did not, which may take a while
    announce  is called with the result as soon as its verdict is final, before any advice
    in_suite  one run cannot tell that a suite fails only on step-dependent MDPs, so give no such hint
    """
    may_look_again = any(claim.warms_up for claim in config.spec.owes)
    if config.lengthen or config.spec.probes or may_look_again or has_opening(config):
        announce = None  # a further run may yet give another verdict
    judged = partial(
        play_once, record=record, curves=curves, progress=progress, advise=advise, announce=announce
    )
    result = with_probes(judged(config), config)
    while config.lengthen and (episodes := longer_run(result, config)):
        config = config.with_settings(episodes=episodes)
        result = with_probes(judged(config), config, earlier=result)
    if has_opening(config):
        result = with_opening(result, config)
    if advise and not in_suite:
        result = with_advice(result, with_twin_hints, config)
    return with_advice(result, partial(with_next_step, is_live=True), config) if advise else result
