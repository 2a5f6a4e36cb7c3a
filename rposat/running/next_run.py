"""After an inconclusive run, find the run that would exercise every required claim."""

from dataclasses import replace

from rposat.claims.outcomes import ClaimResult
from rposat.errors import InputError
from rposat.running.config import AUTO, RunConfig, build_snapshot, command, short
from rposat.running.playing import play_without_advice
from rposat.running.result import UNEXERCISED, Result

# A forecast is for a typical run, and a given seed may be later.
_MARGIN = 2
# Past this many episodes a step of the algorithm is lost in rounding, so not even a snapshot helps.
_LATEST = 10**11


def with_next_step(result: Result, config: RunConfig, *, is_live: bool = False) -> Result:
    """Add to an inconclusive result what to run next. A run that is not live was only a recording."""
    if result.exit_code != UNEXERCISED:
        return result
    flags, step = _next(result, config, is_live=is_live)
    if AUTO in flags and not _snapshot_is_enough(config):
        flags, step = (
            [],
            "No run of any length, or from a snapshot, is known to be enough. Try a smaller MDP.",
        )
    argv = config.to_argv(flags) if flags else None
    line = command(*argv) if argv else None
    return replace(result, next_command=line, next_step=step)


def longer_run(result: Result, config: RunConfig) -> int | None:
    """Return the length that `--episodes auto` tries next, if one may help and takes a minute at most."""
    if result.exit_code != UNEXERCISED or any(claim.outcome == "skipped" for claim in result.unexercised):
        return None
    needed, most = _length(result, config), episodes_in_a_minute(config)
    if needed is None and _may_yet_come(result, config):
        needed = next((times * config.length for times in (10, 3) if times * config.length <= most), None)
    return needed if needed and needed <= most else None


def _may_yet_come(result: Result, config: RunConfig) -> bool:
    """Whether a longer run may exercise the claims that have no forecast, since none was attempted."""
    if lasting := {claim.trivial_bound for claim in _without_forecast(result, config)} - {None}:
        return "always" not in lasting
    warming = {claim.id for claim in config.spec.owes if claim.warms_up}
    return not config.paper.advice or all(claim.id in warming for claim in result.unexercised)


def _next(result: Result, config: RunConfig, *, is_live: bool) -> tuple[list[str], str]:
    """Return the flags that set the length of the next run, if there is one, and a sentence about it."""
    if not result.unexercised:
        return [], "Record the run to its end, and check it again."
    if skipped := [claim for claim in result.unexercised if claim.outcome == "skipped"]:
        return [], f"No longer run would help. {_why(skipped)}"
    if config.start.episode:
        return [], f"This snapshot will not do. {_why(result.unexercised)}"
    if unknown := _without_forecast(result, config):
        other = "--episodes auto tries longer runs." if _may_yet_come(result, config) else "Try another MDP."
        return [], f"No length is known to be enough. {_why(unknown)} {other}"
    needed = _length(result, config) or 0
    if needed > _LATEST:
        return [], f"It would take about {short(needed)} episodes, which is out of reach. Try a smaller MDP."
    # The regret is summed from episode 1, so no snapshot helps a bound on it.
    if trivial := [claim for claim in result.unexercised if claim.trivial_bound]:
        why = _why(sorted(trivial, key=lambda claim: -(claim.episodes_needed or 0)))
        if not is_live or needed > 100 * episodes_in_a_minute(config):
            return [], f"{why} Try a smaller MDP, or a run of about {short(needed)} episodes."
        return ["--episodes", short(needed)], f"{why} About {short(needed)} episodes would exercise them all."
    if not is_live:
        return [], f"Record about {short(needed)} episodes, or a run from a snapshot, and check that."
    if needed > episodes_in_a_minute(config) and config.agent.can_restore and config.paper.snapshots:
        return ["--from", AUTO], f"That takes about {short(needed)} episodes, so start from a late snapshot."
    if needed > 100 * episodes_in_a_minute(config):
        remedy = "Try a smaller MDP, or give the agent `restore`."
        return [], f"It would take about {short(needed)} episodes. {remedy}"
    return ["--episodes", short(needed)], f"About {short(needed)} episodes would exercise them all."


def _snapshot_is_enough(config: RunConfig) -> bool:
    """Whether one step from the default snapshot exercises every required claim."""
    try:
        start = build_snapshot(config.paper, config.mdp, delta=config.settings.delta, spec=config.spec.name)
    except InputError:  # it is past the limit on a snapshot's size
        return False
    settings = replace(config.settings, episodes=start.episode + 2)
    stand_in = config.probe or config.paper.default_agent
    late = replace(config, agent=stand_in, snapshot=start, settings=settings, last_episode=None)
    return not play_without_advice(late).unexercised


def _without_forecast(result: Result, config: RunConfig) -> list[ClaimResult]:
    """Return the unexercised claims with no forecast. One required only if possible comes with the others."""
    waiting = [claim for claim in result.unexercised if claim.id not in config.spec.if_possible]
    return [claim for claim in waiting or result.unexercised if not claim.episodes_needed]


def _length(result: Result, config: RunConfig) -> int | None:
    if _without_forecast(result, config):
        return None
    return int(float(short(_MARGIN * max(claim.episodes_needed or 0 for claim in result.unexercised))))


def episodes_in_a_minute(config: RunConfig) -> int:
    """Return about how many episodes take a minute. Nothing is timed, so it is the same everywhere."""
    return (4 * 10**8 if config.agent.compiled else 4 * 10**6) // (config.mdp.costs.size + 20)


def _why(claims: list[ClaimResult]) -> str:
    return f"For {claims[0].id}: {claims[0].reason}"
