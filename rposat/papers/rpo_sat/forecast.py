"""Forecast how many episodes would exercise a run's claims.

For a forecast, the agent (or RPO-SAT, for an outside one) is tried for a few episodes at typical states
further and further on, and each claim says for itself whether it is exercised there. So a new claim needs no
advice written for it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import ceil, log10, sqrt

import numpy as np

from rposat.agents.agent import Player
from rposat.agents.simplex import project_rows
from rposat.claims.catalogue import Selection
from rposat.claims.ceilings import FARTHEST
from rposat.claims.claim import Claim
from rposat.claims.common import ABOVE_ROUNDING, DRAW_CLAIMS
from rposat.claims.comparison import DOUBLE_PRECISION, SINGLE_PRECISION
from rposat.claims.history import Grid, History, at_every_cell, next_variance
from rposat.claims.learning import LEARNING
from rposat.claims.monitor import Monitor
from rposat.claims.outcomes import ClaimResult
from rposat.mdp import MDP, evaluate, occupancy
from rposat.papers.rpo_sat.agents.players import play_reference, play_repaired
from rposat.papers.rpo_sat.claims.events import SUM_EVENTS
from rposat.papers.rpo_sat.claims.evidence import REPAIRED, Constants, is_repaired
from rposat.papers.rpo_sat.claims.lines import VISIBLE
from rposat.papers.rpo_sat.state import Settings, Snapshot
from rposat.running.config import STEP_EPISODES, RunConfig, short
from rposat.running.result import Result
from rposat.trace import Block, episodes_per_block

DATA_CLAIMS = ("counts-update", "q-learns")
MOST_BY_DEFAULT = 5000
_PROBE_EPISODES = 16
_MANY_CELLS = 10_000  # from here on, each stop takes a good part of a second
# A stop costs about as much for each transition as this many episodes of the run do.
_EPISODES_A_STOP = 100
# Any run may spend this many stops times transitions, which is about a second. It is counted and not timed,
# so that the advice is the same on every machine.
_FREE_WORK = 2 * 10**6


def own_terms(config: RunConfig) -> tuple[Settings, Snapshot]:
    """Return the run's settings and start, as this paper's own types."""
    assert isinstance(config.settings, Settings)
    assert isinstance(config.start, Snapshot)
    return config.settings, config.start


def every_transition(mdp: MDP) -> tuple[np.ndarray, np.ndarray]:
    """Return each possible (h, s, a, s′) [M,4], in order, and its probability [M]."""
    table, repeats = mdp.successors, mdp.horizon // mdp.successors.layers
    cells = np.repeat(np.arange(mdp.costs.size), np.tile(np.diff(table.offsets), repeats))
    transitions = np.column_stack(
        [*np.unravel_index(cells, mdp.costs.shape), np.tile(table.targets, repeats)]
    )
    return transitions, np.tile(table.probabilities, repeats)


class TypicalRun:
    """Skips ahead in a run: counts grow as expected, and many policy steps are taken as one."""

    def __init__(self, mdp: MDP, start: Snapshot, half_step: bool) -> None:
        self.mdp = mdp
        self.first_step_size = (0.5 if half_step else 1.0) / sqrt(mdp.actions * mdp.horizon**2)
        self.transitions, self.probabilities = every_transition(mdp)
        self.visits = start.visits.astype(np.float64)
        self.state = start

    def leap(self, episode: int, latest: Block) -> Snapshot:
        """Return the state after `episode` episodes, if Q and V stay as they end in `latest`."""
        mdp, before = self.mdp, self.state
        steps = 2 * (sqrt(episode) - sqrt(before.episode)) * self.first_step_size
        policy = project_rows(before.policy - steps * latest.arrays["q"][..., -1])
        new_visits = (episode - before.episode) * occupancy(mdp, (before.policy + policy) / 2)
        self.visits += new_visits
        value_sums = before.value_sums + new_visits.sum(axis=2) * latest.arrays["v"][..., -1]
        state_visits = self.visits.sum(axis=2)
        fires = state_visits >= sqrt(mdp.states**3 * mdp.actions * mdp.horizon**3 * episode)
        counts = np.rint(self.visits[tuple(self.transitions[:, :3].T)] * self.probabilities).astype(np.int64)
        v_ref = np.divide(value_sums, state_visits, out=before.v_ref.copy(), where=fires)
        self.state = Snapshot(
            episode, self.transitions, counts, np.empty_like(policy), value_sums, v_ref, policy
        )
        self.state.cost_sums[...] = self.state.visits * mdp.costs
        return self.state


def default_length(mdp: MDP, start: Snapshot, spec: Selection, delta: float) -> int:
    """Choose how many episodes to play: few if more would show nothing, or could leave the good event."""
    length, wanted = STEP_EPISODES, {claim.id for claim in spec.owes}
    if "counts-update" in wanted:
        length = episodes_to_move_backup(mdp, start) or length
        # Short of that, an agent that takes in the wrong data may still show: each episode moves it one way.
        if length > MOST_BY_DEFAULT:
            shows = MOST_BY_DEFAULT / start.episode > DOUBLE_PRECISION * mdp.horizon
            length = MOST_BY_DEFAULT if shows else STEP_EPISODES
    if "q-learns" in wanted and ABOVE_ROUNDING * np.finfo(float).eps * mdp.horizon * start.episode < 1:
        length = MOST_BY_DEFAULT
    leaves = length > STEP_EPISODES and _could_leave_good_event(mdp, start, delta, length)
    return STEP_EPISODES if leaves else length


def episodes_to_move_backup(mdp: MDP, start: Snapshot, tolerance: float = DOUBLE_PRECISION) -> int | None:
    """Return a round number of episodes after which some backup has very likely moved visibly.

    It is None if no backup is random. After m more visits, a mean of n moves by about σ√m/(n + m).
    """
    variance = next_variance(mdp, evaluate(mdp, start.policy))
    if mdp.noise == "bernoulli":
        variance += mdp.costs * (1 - mdp.costs)
    rate, counts = occupancy(mdp, start.policy), start.visits
    for episodes in (digit * 10**exponent for exponent in range(18) for digit in (2, 5, 10)):
        visits = episodes * rate
        movement = np.sqrt(variance * visits) / np.maximum(counts + visits, 1)
        if (movement[visits >= 1] > 3 * VISIBLE * tolerance * mdp.horizon).any():
            return episodes
    return None


def _could_leave_good_event(mdp: MDP, start: Snapshot, delta: float, episodes: int) -> bool:
    """Whether the snapshot is so near the edge of F¹ or F⁴ that these episodes could carry it over."""
    history = History(mdp, Settings(start.episode + 1, delta), start)
    model = at_every_cell(Grid(history.truth, history.ledger.support), history.ledger.counts)
    n, constants = np.maximum(model.n, 2), Constants(mdp.states, mdp.actions, mdp.horizon, history.settings)
    events = (
        (n, np.abs(model.mean_cost - model.cost), constants.f1_radius(n)),
        (n[..., None], np.abs(model.p_bar - model.p), constants.f4_radius(n[..., None], model.p_bar)),
    )
    # A count wanders by about √episodes / 2.
    return any(
        ((deviation > 0.9 * radius) & ((radius - deviation) * count < 4 * np.sqrt(episodes))).any()
        for count, deviation, radius in events
    )


def episodes_needed(
    config: RunConfig, claims: Iterable[Claim], single_precision: bool
) -> dict[str, int] | None:
    """Map each claim that some K up to 10¹⁸ would exercise to that K, rounded up to one digit.

    Return None if finding out would take longer than both a second and the run itself.
    """
    mdp, (settings, start) = config.mdp, own_terms(config)
    waiting = [replace(claim, cumulative=False, given=()) for claim in claims]
    needed: dict[str, int] = {}
    if not waiting or not (stops := _affordable_stops(config)):
        return None
    typical, state = TypicalRun(mdp, start, settings.half_step), start
    last = start.episode + config.length
    stand_in = play_repaired if is_repaired(config.spec.name) else play_reference
    probe = max(2, min(_PROBE_EPISODES, episodes_per_block(mdp.costs.size)))
    for next_stop in stops:
        if not waiting:
            break
        longer = replace(settings, episodes=max(settings.episodes, state.episode + probe))
        block = next(stand_in(mdp, longer, state, np.random.default_rng(0), probe))
        if state.episode > last:
            # These few episodes stand for a long run, so the little that they can lose is no ceiling.
            catalogue, spec = config.paper.catalogue, config.spec.name
            monitor = Monitor(catalogue, mdp, longer, waiting, state, spec=spec, ceilings=False)
            own = _own_player(config, stand_in)
            tried = next(own(mdp, longer, state, np.random.default_rng(0), probe)) if own else block
            monitor.observe(replace(tried, single_precision=single_precision))
            needed |= {
                claim.id: _round_up(state.episode) for claim in waiting if monitor.scores[claim.id].reached
            }
            waiting = [claim for claim in waiting if claim.id not in needed]
        state = typical.leap(next_stop, block)
    return needed


def _with_advice(
    result: ClaimResult, forecast: dict[str, int] | None, config: RunConfig, single_precision: bool
) -> ClaimResult:
    if forecast is None:
        skipped = (
            "On an MDP this large, a forecast would outlast the run, so none was made. --from auto may help."
        )
        return replace(result, reason=f"{result.reason} {skipped}")
    start, needed = config.start, forecast.get(result.id)
    advice = (
        f"That takes about {short(needed)} episodes."
        if needed
        else "By a forecast as far as 10¹⁸, no number of episodes would change that."
    )
    if start.episode and needed:
        advice = f"That takes a snapshot at about episode {short(needed)}."
    elif start.episode:
        advice = "No later episode would change that. An earlier snapshot may: its steps are larger."
    if single_precision and result.exact:
        advice += " The agent reports float32, whose tolerance hides small effects: report float64."
    if not (config.probe and config.probe.can_restore) and config.spec.name not in ("rpo-sat", REPAIRED):
        advice += " The forecast is for RPO-SAT, and this agent may differ."
    return replace(result, reason=f"{result.reason} {advice}", episodes_needed=needed)


def _with_advice_on_data(result: ClaimResult, config: RunConfig, single_precision: bool) -> ClaimResult:
    """Say what would exercise one of the claims that the agent learns from the run's data."""
    if result.id == "q-learns":
        advice = (
            "For a learner, that takes some hundreds of episodes with Q > 0 on a random MDP. "
            "One that plans seldom needs a run from episode 1."
        )
        return replace(result, reason=f"{result.reason} {advice}")
    if not config.start.episode:  # it is then exercised as soon as q-backup is, which has the advice
        return result
    tolerance = SINGLE_PRECISION if single_precision else DOUBLE_PRECISION
    needed = episodes_to_move_backup(config.mdp, own_terms(config)[1], tolerance)
    if needed is None or needed <= config.length:  # then it is not length that the run lacks
        return result
    advice = f"From this snapshot, that takes about {short(needed)} episodes."
    return replace(result, reason=f"{result.reason} {advice}", episodes_needed=needed)


def _own_player(config: RunConfig, stand_in: Player) -> Player | None:
    """Return the run's agent, if it is quick, is not the stand-in itself, and can start from any state."""
    agent = config.probe
    return agent.play if agent and agent.can_restore and agent.play != stand_in else None


def _affordable_stops(config: RunConfig) -> list[int]:
    """Return the episodes to try the agent at: the finest list within the budget, or []."""
    mdp, first = config.mdp, config.start.episode
    transitions = len(mdp.successors.targets) * (mdp.horizon // mdp.successors.layers)
    affordable = _FREE_WORK / transitions + config.length / _EPISODES_A_STOP
    lists = (
        [*_stops(first, first + config.length, coarse=one)] for one in (mdp.costs.size > _MANY_CELLS, True)
    )
    return next((stops for stops in lists if len(stops) <= affordable), [])


def _stops(first: int, played: int, *, coarse: bool) -> Iterator[int]:
    """Yield the episodes to try. They are closest near the run's length, where a user can act on them."""
    episode = first
    while episode <= FARTHEST:
        near = played / 8 < episode < max(1000 * played, 10**8)
        if coarse:
            episode = max(16, episode * (4 if near and episode >= played else 100))
        else:
            episode = max(episode + 2, episode * 3 // 2 if near else episode * 4)
        yield min(episode, 2 * FARTHEST - _PROBE_EPISODES)


def _round_up(episodes: int) -> int:
    unit = 10 ** int(log10(episodes))
    return ceil(episodes / unit) * unit


def with_forecasts(result: Result, config: RunConfig, monitor: Monitor) -> Result:
    """Add to each vacuous claim of a result what would exercise it."""
    claims, single_precision = result.claims, monitor.single_precision
    too_short = [
        claim
        for claim in config.spec.owes
        if claims[claim.id].outcome == "vacuous"
        and not claims[claim.id].trivial_bound  # the checker has worked out its K from the bound itself
        and not (monitor.scores[claim.id].failed_premise or claim.of_step or claim.own_arrays)
        # A forecast tries too few episodes for these.
        and claim.id not in (*DRAW_CLAIMS, *DATA_CLAIMS, *SUM_EVENTS, *LEARNING)
    ]
    advised = {
        id: _with_advice_on_data(claims[id], config, single_precision)
        for id in DATA_CLAIMS
        if id in claims and claims[id].outcome == "vacuous"
    }
    needed = episodes_needed(config, too_short, single_precision)
    advised |= {one.id: _with_advice(claims[one.id], needed, config, single_precision) for one in too_short}
    return replace(result, claims={**claims, **advised})
