"""Play the probes: the runs on tiny MDPs that decide `learns` and `values-converge`.

A paper's constants can keep a correct agent exploring for millions of episodes, and a much smaller bonus can
leave it stuck. So a probe tries several values of `bonus_scale`, and then longer runs, before it blames the
agent. Every try has the same seed, so an agent cannot get lucky by being tried again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from math import isfinite

from rposat.claims.catalogue import Selection
from rposat.claims.claim import Claim
from rposat.claims.learning import learns, values_converge
from rposat.claims.outcomes import ClaimResult, pooled
from rposat.files import located
from rposat.mdp import load_mdp
from rposat.mdp.probes import PROBES
from rposat.plugin.assumptions import meets
from rposat.plugin.cases import Case
from rposat.running.config import RunConfig
from rposat.running.interrupts import Interrupted
from rposat.running.next_run import episodes_in_a_minute
from rposat.running.playing import play_without_advice
from rposat.running.result import Result
from rposat.running.twins import DECLARE_IT
from rposat.trace.settings import STATIONARY

_SHORT, _LONGER, _LONGEST = 2000, 8000, 32_000
# A value at its cap hides how large the bonus is, so `values-converge` wants few visits to meet one. If
# nearly all do, the agent has not yet had the data to prefer any action.
_FEW, _NEARLY_ALL = 0.05, 0.9
_WELL_FORMED = "well-formed"
STAND_IN = "The probes have tested the agent with a smaller bonus, so this fails nothing."
_USE_THE_SCALE = "If it has a bonus or noise, multiply that by settings.bonus_scale."


def probe_case(chosen: Selection) -> list[Case]:
    """Return the case that a standard suite adds for the probes, if any are selected.

    Its own run shows `policy-improves` more steps and actions than any other long run does.
    """
    claims = [one.id for one in chosen.owes if one.id == _WELL_FORMED or one.warms_up]
    options = {"bonus_scale": 0.01, "claims": [*claims, *(one.id for one in chosen.probes)]}
    case = Case(
        "probes", "random:states=2,actions=6,horizon=6,stationary=true", 1000, None, options, advise=False
    )
    return [case] if chosen.probes else []


def with_probes(result: Result, config: RunConfig, earlier: Result | None = None) -> Result:
    """Return the result with the outcome of each probe that `config` selects, and of any second look.

    The probes do not depend on K, so they are taken from the `earlier` result of a shorter run, if given.
    """
    failed = [one.id for one in config.spec.owes if one.warms_up and result[one.id].fails]
    try:
        found = {id: _second_look(result[id], config) for id in failed}
        found |= {one.id: earlier[one.id] for one in config.spec.probes} if earlier else _probed(config)
    except KeyboardInterrupt:
        raise Interrupted(replace(result, partial=True)) from None
    result = replace(result, claims={**result.claims, **found})
    due = [one.id for one in config.spec.probes if result[one.id].outcome != "skipped"]
    required = result.required if config.spec.told_to_require else (*result.required, *due)
    return replace(result, required=tuple(dict.fromkeys(required)))


def _second_look(failed: ClaimResult, config: RunConfig) -> ClaimResult:
    """Judge a claim again in a longer run, since the agent may have been warming up."""
    if config.settings.episodes < _LONGER <= episodes_in_a_minute(config):
        longer = replace(config.watching([failed.id]), last_episode=None).with_settings(episodes=_LONGER)
        if not (found := play_without_advice(longer)[failed.id]).fails:
            return found
    return failed.with_hint(_waivable(failed.id))


def _probed(config: RunConfig) -> dict[str, ClaimResult]:
    """Play the probes. Each stops at the first MDP on which it does not hold."""
    found = {}
    for claim in config.spec.probes:
        play, held = _learns if claim.id == learns.id else _values_converge, []
        try:
            for outcome in play(partial(_Tries, config, claim)):
                if outcome.outcome != "held":
                    held = [outcome]
                    break
                held.append(outcome)
        except _Malformed as error:
            found[_WELL_FORMED] = error.args[0]
            held = [ClaimResult(claim.id, "skipped", reason=f"{_WELL_FORMED} fails in one of its runs.")]
        found[claim.id] = pooled(held)
    return found


class _Malformed(Exception):
    """Ends a probe, with the violation of `well-formed` that makes its figures meaningless."""


def _waivable(id: str) -> str:
    return f"This claim is empirical. If it does not suit this agent, waive {id}."


def have_tested(outcomes: Mapping[str, ClaimResult]) -> bool:
    """Whether both probes held. They then stand in for claims that large constants keep out of reach."""
    return all(one.id in outcomes and outcomes[one.id].outcome == "held" for one in (learns, values_converge))


@dataclass
class _Tries:
    """The runs of one agent on one probe's MDP."""

    config: RunConfig
    claim: Claim
    name: str
    runs: list[Result] = field(default_factory=list)

    def is_allowed(self) -> bool:
        """Whether the MDP meets the run's assumptions."""
        return meets(load_mdp(f"probe:name={self.name}"), self.config.settings.assumes)

    def play(self, scale: float, episodes: int, stop_after: int | None = None) -> ClaimResult:
        config = self._config(scale, episodes, stop_after)
        place = f"{config.mdp.name}, with bonus_scale {scale:g}"
        with located(f"On {place}"):
            self.runs.append(play_without_advice(config))
        if _WELL_FORMED in self.runs[-1] and self.runs[-1][_WELL_FORMED].fails:
            raise _Malformed(self.runs[-1][_WELL_FORMED].with_hint(f"This is on {place}."))
        return self.latest

    def first_to_pass(self, tries: Iterable[tuple[float, int]]) -> ClaimResult | None:
        """Play at each scale and length in turn, and return the first outcome that is no violation."""
        return next((found for found in starmap(self.play, tries) if not found.fails), None)

    @property
    def latest(self) -> ClaimResult:
        return self.runs[-1][self.claim.id]

    @property
    def ignores_the_scale(self) -> bool:
        """Whether the runs that are as long as the first all went exactly as it did."""
        first, *others = (run for run in self.runs if run.episodes == self.runs[0].episodes)
        return bool(others) and all(
            (run.regret, run.sat_sums) == (first.regret, first.sat_sums) for run in others
        )

    def blamed(self, remark: str) -> ClaimResult:
        """Return the last run's violation, with the MDP and `remark` in its text."""
        found = self.latest
        assert found.first_violation
        detail = f"On {self.runs[-1].mdp}, {PROBES[self.name].about}. {found.first_violation.detail}"
        is_number = isfinite(found.first_violation.left)
        hint = f"{remark} {_waivable(self.claim.id)}" if is_number else "The agent reports NaN or infinity."
        if is_number and not meets(load_mdp(self.runs[-1].mdp), [STATIONARY]):
            hint += f" This MDP is step-dependent. {DECLARE_IT}"
        return replace(found, first_violation=replace(found.first_violation, detail=detail, hint=hint))

    def untested(self) -> ClaimResult:
        reason = (
            f"On {self.runs[-1].mdp}, the agent's values stay at their cap for {self.runs[-1].episodes:,} "
            f"episodes, and bonus_scale changes nothing. {_USE_THE_SCALE}"
        )
        return ClaimResult(self.claim.id, "vacuous", reason=reason)

    def _config(self, scale: float, episodes: int, stop_after: int | None) -> RunConfig:
        spec = self.config.spec.narrowed_to(
            [*(one for one in self.config.spec.owes if one.id == _WELL_FORMED), self.claim]
        )
        settings = replace(self.config.settings, episodes=episodes, bonus_scale=scale)
        paper, agent, mdp = self.config.paper, self.config.agent, load_mdp(f"probe:name={self.name}")
        return RunConfig(paper, mdp, settings, agent, spec, seed=self.config.seed, last_episode=stop_after)


def _learns(on: Callable[[str], _Tries]) -> Iterator[ClaimResult]:
    """Yield the outcome on each MDP. The agent passes there with the first try in which it learns."""
    for tries in filter(_Tries.is_allowed, map(on, ("arms", "coins", "trap", "odds", "clock"))):
        if found := tries.first_to_pass(_ladder(tries)):
            yield found
        elif tries.name == "arms" and any(
            run[learns.id].figures.get("least_share", 0) > 1.5 for run in tries.runs
        ):
            yield tries.blamed(
                "It seeks out the worst action in every state. Check the signs, and --rewards."
            )
        elif tries.ignores_the_scale and _at_cap(tries.latest) > _NEARLY_ALL:
            yield tries.untested()
        elif tries.ignores_the_scale:
            yield tries.blamed(f"It may explore too little or too much, or forget. {_USE_THE_SCALE}")
        else:
            yield tries.blamed("It also failed in shorter runs, at bonus scales from 1 to 0.001.")


def _ladder(tries: _Tries) -> Iterator[tuple[float, int]]:
    """Yield the scale and the length of each try. The last is the longest, at the best scale so far."""
    # The cheapest MDP starts with longer runs, for faults that show late.
    first = _LONGER if tries.name == "arms" else _SHORT
    yield from ((scale, first) for scale in (0.1, 0.01, 1, 0.001))
    scales = (1,) if tries.ignores_the_scale else (0.3, 0.03, 0.003, 1)
    yield from ((scale, _LONGER) for scale in scales if (scale, first) != (1, _LONGER))
    best = min(reversed(tries.runs), key=lambda run: round(run[tries.claim.id].usage or 0, 2))
    yield best.settings.bonus_scale, _LONGEST


def _values_converge(on: Callable[[str], _Tries]) -> Iterator[ClaimResult]:
    """Yield the outcome at two scales.

    The largest at which the values leave their cap shows a bonus that stops shrinking, or planning that
    stalls. One a hundred times smaller shows a wrong mean or backup, which the bonus would hide. Its MDPs
    have nothing random, or an agent whose Q only falls would keep the luck of its first visits.
    """
    tries = on("values")
    for scale in (1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001):
        if not (stays_at_cap := _at_cap(tries.play(scale, _LONGER, stop_after=_LONGER // 8)) > _FEW):
            break
    if tries.latest.outcome == "skipped":
        yield tries.latest
    elif found := tries.first_to_pass([(scale, _LONGER), (scale, _LONGEST)]):
        yield found
    elif not stays_at_cap:
        yield tries.blamed("Look for a bonus that stops shrinking, a stale plan, or a wrong mean or backup.")
    elif tries.ignores_the_scale:
        yield tries.untested()
    else:
        yield tries.blamed("The values stay at their cap, however small the bonus is.")
    for tries in filter(_Tries.is_allowed, map(on, ("corridor", "clock"))):
        found = tries.first_to_pass((scale / 100, episodes) for episodes in (_SHORT, _LONGER, _LONGEST))
        yield found or tries.blamed("The bonus is tiny here, so look for a wrong mean or backup.")


def _at_cap(found: ClaimResult) -> float:
    return found.figures.get("at_cap", 0)
