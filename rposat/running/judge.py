"""From the blocks of a run, live or recorded, to its result."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace

from rposat.claims.draws import DRAW_CLAIMS
from rposat.claims.monitor import Monitor
from rposat.claims.outcomes import ClaimResult
from rposat.claims.specs import DATA_CLAIMS, narrowings
from rposat.running.curves import Curves
from rposat.running.forecast import episodes_needed, with_advice, with_advice_on_data
from rposat.running.interrupts import Interrupted, interrupt_deferred
from rposat.running.result import Result
from rposat.running.stationary import with_stationary_hint
from rposat.running.trial import Trial
from rposat.trace import Block

Progress = Callable[[int, int], None]  # is told how much is done, and of how much


def judge(
    trial: Trial,
    blocks: Iterable[Block],
    *,
    curves: bool = False,
    progress: Progress | None = None,
    advise: bool = True,
) -> Result:
    """Check every block. On Ctrl-C, raise Interrupted with the outcomes so far."""
    monitor, kept_curves = _monitor(trial, curves)
    first, total = trial.start.episode, trial.length
    try:
        for block in blocks:
            # Partial outcomes all cover the same episodes. The first block may spend seconds compiling.
            with interrupt_deferred() if monitor.history.episode > first else nullcontext():
                monitor.observe(block)
            if progress:
                progress(monitor.history.episode - first, total)
        claims = monitor.results()
        claims = _advised(trial, monitor, claims) if advise else claims
        result = _result(trial, monitor, claims, kept_curves(), partial=False)
        # A built-in compiled agent is known to count each step apart.
        return result if trial.probe or not trial.agent else with_stationary_hint(result, monitor)
    except KeyboardInterrupt:
        if monitor.history.episode == first:
            raise
        raise Interrupted(_result(trial, monitor, monitor.results(), kept_curves(), partial=True)) from None


def _monitor(trial: Trial, curves: bool) -> tuple[Monitor, Callable[[], Curves | None]]:
    """The monitor, and what gives its curves so far."""
    described = (trial.mdp, trial.settings, trial.spec.owes, trial.start)
    if not curves:
        return Monitor(*described, in_rewards=trial.in_rewards), lambda: None
    from rposat.running.curve_keeper import CurveKeeper  # it loads sympy, which takes a second

    def unjudged_from(id: str) -> int | None:
        failure = monitor.scores[id].failed_premise
        return failure[1] if failure else None

    keeper = CurveKeeper([claim.id for claim in trial.spec.owes], unjudged_from)
    monitor = Monitor(*described, watcher=keeper, in_rewards=trial.in_rewards)
    return monitor, keeper.curves


def _advised(trial: Trial, monitor: Monitor, claims: dict[str, ClaimResult]) -> dict[str, ClaimResult]:
    too_short = [
        claim
        for claim in trial.spec.owes
        if claims[claim.id].outcome == "vacuous"
        and not (monitor.scores[claim.id].failed_premise or claim.of_step or claim.own_arrays)
        and claim.id not in (*DRAW_CLAIMS, *DATA_CLAIMS)  # a forecast tries too few episodes for these
    ]
    claims = claims | {
        id: with_advice_on_data(claims[id], trial, monitor.single_precision)
        for id in DATA_CLAIMS
        if id in claims and claims[id].outcome == "vacuous"
    }
    needed = episodes_needed(trial, too_short, monitor.single_precision)
    return claims | {
        claim.id: with_advice(claims[claim.id], needed.get(claim.id), trial, monitor.single_precision)
        for claim in too_short
    }


def _result(
    trial: Trial, monitor: Monitor, claims: dict[str, ClaimResult], curves: Curves | None, *, partial: bool
) -> Result:
    mdp, notices = trial.mdp, list(trial.mdp.notices)
    if trial.settings.bonus_scale != 1:
        notices.append(
            f"bonus_scale is {trial.settings.bonus_scale:g}, so this run is outside the paper's premises."
        )
    if trial.start.episode:
        notices.append(
            f"This starts from a snapshot at episode {trial.start.episode:,}. No run need reach that state."
        )
    excused = [
        id for id in trial.spec.if_possible if claims[id].outcome == "vacuous" and monitor.scores[id].excused
    ]
    result = Result(
        mdp=mdp.name,
        states=mdp.states,
        actions=mdp.actions,
        horizon=mdp.horizon,
        agent=trial.agent,
        seed=trial.seed,
        settings=trial.settings,
        spec=trial.spec.name,
        required=(*trial.spec.requires, *(id for id in trial.spec.if_possible if id not in excused)),
        episodes=monitor.history.episode - trial.start.episode,
        from_episode=trial.start.episode,
        partial=partial,
        notices=tuple(notices),
        regret=monitor.regret,
        sat_sums=tuple(monitor.sat_sums.tolist()),
        claims=claims,
        curves=curves,
        rewards=trial.in_rewards,
    )
    caveats = narrowings(trial.spec, from_snapshot=trial.start.episode > 0)
    if excused and not result.unexercised:
        caveats.append(
            f"Whether the agent uses this run's own data was not tested ({', '.join(excused)}): "
            "the run has too few episodes, or too little randomness, to show it."
        )
    planned = trial.settings.episodes - trial.start.episode
    if trial.length < planned:
        caveats.append(f"It covers only the first {trial.length:,} of {planned:,} episodes.")
    return replace(result, caveats=tuple(caveats)).repeated_by(trial.command)
