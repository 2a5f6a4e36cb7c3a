"""Search for a counterexample: Hypothesis draws runs, steers them toward a claim's bound, and shrinks."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import pydantic
from hypothesis import strategies as st

from rposat.agents.agent import Agent
from rposat.claims.catalogue import users_claims
from rposat.claims.claim import Claim
from rposat.claims.lemma import Lemma
from rposat.errors import InputError
from rposat.mdp import MDP, load_mdp, strategies
from rposat.plugin.assumptions import conformed, step_dependence
from rposat.plugin.lemmas import lemmas_for
from rposat.plugin.load import AnyAgent, AnyPaper, find_agent, paper_for
from rposat.plugin.paper import Paper
from rposat.running.chances import Sample, chance_of, is_left_to_chance
from rposat.running.config import RunConfig, checked_flags, command, settings_of
from rposat.running.documents import UNCHECKED, Document
from rposat.running.interrupts import Interrupted, outcome_after
from rposat.running.judge import Progress, judge
from rposat.running.playing import play_without_advice, played
from rposat.running.replay import RateWitness, Replay, Witness, confirm
from rposat.running.result import ALL_WELL, INTERRUPTED, UNEXERCISED, VIOLATION
from rposat.running.twins import DECLARE_IT, leaves_it_open, twins_of
from rposat.stored import stored
from rposat.studies.lemmas.findings import LemmaSearch
from rposat.studies.lemmas.search import search_lemmas
from rposat.studies.rate_rounds import RateRounds
from rposat.studies.search import Attempt, Search
from rposat.trace import Settings, as_seed, whole_number
from rposat.trace.settings import Assumes

_MOST_STATES = 16
_SMALL = "random:states=2,actions=2,horizon=2,stationary=true"
# Scale 1 comes first, so that Hypothesis shrinks toward it and a witness has another only if it must.
_SCALES = (1.0, 0.1, 0.01, 0.001, 0.0, 0.5, 10.0)
# A tail bound is nearest to failing at a moderate δ, unless it has the wrong dependence on δ.
_DELTAS_OF_RATES = (0.1, 0.01, 0.3, 0.05, 1e-3, 1e-6)
_LENGTHS_OF_RATES = (10, 30, 3, 100, 1, 300, 1000)


def candidates(
    paper: Paper,
    claim: Claim,
    agent: Agent,
    given: Settings,
    scale: float | None,
    counts: str | None,
    least_states: int,
    by_rate: Sequence[Claim] = (),
) -> st.SearchStrategy[Witness]:
    """Return a strategy for the runs that might violate `claim`.

    `given` has the settings that the user gave. The strategy chooses K, δ, and the bonus scale if `scale` is
    None. `by_rate` are the claims, with `claim` first, of a probability. Its candidates are rate witnesses.
    """
    if by_rate and counts:
        raise InputError(
            f"{claim.id} is a probability over whole runs, so snapshots and counts do not apply."
        )
    if counts and claim.cumulative:
        raise InputError(
            f"{claim.id} is about the run from episode 1, so snapshots and their counts do not apply."
        )
    is_papers = claim.id in paper.catalogue.claims
    search = paper.snapshots.search if paper.snapshots and agent.can_restore else None
    if not search and (counts or claim.of_step):
        raise InputError(
            f"That takes snapshots, and {agent.name} cannot start from one of the paper {paper.id}."
        )
    # A reading is a setting such as `lagged`. Only the paper's own agent is known to follow each either way.
    # When it is tested on the paper's own claims, only the unscaled bonus is of interest.
    readings = paper.readings if is_papers and agent.play == paper.lineage[-1].default_agent.play else ()
    scales = (
        [scale]
        if scale is not None
        else [1.0]
        if readings or by_rate
        else list(filter(claim.is_owed_at, _SCALES))
    )
    kept = {name: st.just(value) for name, value in vars(given).items()}
    witness = partial(Witness, paper, agent=agent, claim=claim.id, own_claims=() if is_papers else (claim,))

    def settings(episodes: st.SearchStrategy[int]) -> st.SearchStrategy[Settings]:
        varied = {
            "episodes": episodes,
            "delta": st.sampled_from(_DELTAS_OF_RATES if by_rate else [0.1, 0.01, 0.5, 1e-6]),
            "bonus_scale": st.sampled_from(scales),
        }
        return st.builds(
            type(given), **kept | varied | {name: st.booleans() for name in readings if not vars(given)[name]}
        )

    small = strategies.mdps(states=st.integers(least_states, least_states + 2))
    large = strategies.fans(states=st.integers(max(least_states, 2), max(least_states, _MOST_STATES)))
    # The simplest MDPs seldom mix, and a Python agent has time for only a few hundred runs.
    sizes = st.integers(least_states, least_states + 4), st.integers(1, 4), st.integers(1, 5)
    mixing = st.builds(_random_mdp, *sizes, st.integers(0, 99))
    small, large, mixing = (some.map(partial(conformed, given.assumes)) for some in (small, large, mixing))
    played_on = small if readings else small | mixing
    unit = 1000 if agent.compiled else 100
    if by_rate:
        others = tuple(one.id for one in by_rate[1:])
        lengths = [*_LENGTHS_OF_RATES, *([10_000, 30_000] if agent.compiled else [])]
        noisiest = st.builds(_coins, *sizes, st.booleans()).map(partial(conformed, given.assumes))
        rate_witness = partial(RateWitness, *witness.args, **witness.keywords, other_claims=others)
        episodes = st.sampled_from(lengths) | st.integers(1, 100)
        return st.builds(rate_witness, noisiest | small | mixing, settings(episodes))

    @st.composite
    def runs(draw: st.DrawFn) -> Witness:
        episodes = st.integers(1, 500) | st.integers(1, 50).map(lambda many: unit * many)
        return witness(draw(played_on), draw(settings(episodes)), seed=draw(st.integers(0, 99)))

    # No run need reach a snapshot, so one is no counterexample to a user's lemma unless they ask for it.
    if not search or claim.cumulative or not (is_papers or counts):
        return runs()
    snapshots = search(counts, bool(claim.of_step))

    @st.composite
    def steps(draw: st.DrawFn) -> Witness:
        mdp, chosen = draw(small | large), draw(settings(st.just(1)))
        start = draw(snapshots(mdp, chosen.delta))
        return witness(mdp, replace(chosen, episodes=start.episode + 1), snapshot=start)

    return steps() if claim.of_step or counts else runs() | steps()


def _random_mdp(states: int, actions: int, horizon: int, seed: int) -> MDP:
    return load_mdp(f"random:states={states},actions={actions},horizon={horizon},seed={seed}")


def _coins(states: int, actions: int, horizon: int, by_state: bool) -> MDP:
    """Return an MDP with the most noise. Every next state is equally likely, and every cost is a fair coin.

    With `by_state`, the states cost 0 and 1 in turn, which puts the noise into the next state's value.
    """
    costs = np.arange(states) % 2 if by_state and states > 1 else np.full(states, 0.5)
    transitions = np.full((states, actions, states), 1 / states)
    return MDP.from_arrays(transitions, np.outer(costs, np.ones(actions)), horizon=horizon)


@pydantic.dataclasses.dataclass(frozen=True)
class Falsification(Document):
    """What `rposat.falsify` found.

    witness      the smallest counterexample, or None. `replay` is its confirmation
    closest      if there is no witness, the run that used the most of the claim's bound
    unconfirmed  how many runs violated the claim, if none of them did so clearly when it was replayed
    unsearched   if a statement was named, the claims of it that were not searched
    partial      whether the search was interrupted. A witness is confirmed all the same, but may not be small
    sample       for a probability, the witness's runs. Without one, fresh runs of the `closest` candidate
    runs         for a probability, how many runs were played. `examples` counts the MDPs and settings

    `step_dependent` says that the paper declares no assumptions, and only such MDPs gave a witness.

    When it is read back, its witnesses stay JSON, as a witness file holds them.
    """

    document = "falsify"

    claim: str
    examples: int
    exercised: int
    usage: float | None
    witness: Annotated[Witness | None, UNCHECKED]
    replay: Replay | None
    closest: Annotated[Witness | None, UNCHECKED]
    statement: str = ""
    exercised_where: str = ""
    known_false: bool = False
    unconfirmed: int = 0
    agent: str = ""
    unsearched: tuple[str, ...] = ()
    out_of_time: bool = False
    partial: bool = False
    sample: Sample | None = None
    runs: int | None = None
    step_dependent: bool = False

    @stored
    def found(self) -> bool:
        return self.witness is not None

    @stored
    def exit_code(self) -> int:
        if self.partial:
            return INTERRUPTED
        if self.witness:
            return ALL_WELL if self.known_false else VIOLATION
        return ALL_WELL if self.exercised and not self.unconfirmed else UNEXERCISED

    @stored
    def verdict(self) -> str:
        if self.partial:
            so_far = "Falsified." if self.witness else "No witness was confirmed so far."
            if self.unconfirmed:
                so_far += f" Runs that violated the claim, unconfirmed by a replay: {self.unconfirmed:,}."
            return f"Interrupted: this search is partial. {so_far}"
        if self.witness:
            return "Violated, but only on step-dependent MDPs." if self.step_dependent else "Falsified."
        if self.unconfirmed:
            return (
                f"Inconclusive: {self.unconfirmed:,} runs violated it, but none did so clearly when it was "
                "replayed. The violation may be near rounding, or the agent may draw from a generator that "
                "the seed does not reach."
            )
        if self.exercised:
            return "No witness was found."
        return f"Inconclusive: it counts only where {self.exercised_where}."

    @classmethod
    def _upgraded(cls, members: dict[str, Any]) -> dict[str, Any]:
        return {"verdict": ""} | super()._upgraded(members)


def falsify(
    claim: str | Claim | Lemma,
    *,
    paper: AnyPaper = None,
    assumes: Assumes = None,
    agent: AnyAgent | None = None,
    bonus_scale: float | None = None,
    lagged: bool = False,
    settings: Mapping[str, Any] | None = None,
    seconds: float = 45,
    examples: int | None = None,
    counts: str | None = None,
    least_states: int = 1,
    rng: int | np.random.Generator | None = 0,
    progress: Progress | None = None,
    **flags: Any,
) -> Falsification | LemmaSearch:
    """Search over MDPs, settings and seeds for a run that violates a claim, and return a `Falsification`.

    Its `witness` is the smallest counterexample that was found and confirmed by `rposat.replay`, or None.
    A statement that holds with probability 1 − δ is judged by its rate of failure, which is in `sample`. Its
    witness is many runs on fresh seeds, and a true one is falsified in under 1 search in 1,000.
    For a lemma, the search is over its parameters, and takes only `seconds`, `examples` and `rng`.

    claim         the id of one of the paper's claims or statements, a claim or lemma, or "file.py:name"
    bonus_scale   fixes the factor on the bonus. By default it is 1 for the paper's own agent and claims;
                  for others, the search also tries other scales at which the claim is owed
    seconds       stop searching after this long
    examples      stop after trying about this many runs. For a probability, this many MDPs and settings.
                  By default 2,000, or for a lemma 6,000 sets of parameters
    counts        search only snapshots whose `counts` are of this kind, as in `rposat.snapshot`. By default
                  the "edge" kinds are tried only for a claim about one step, since they refute no other
    least_states  try only MDPs with at least this many states
    rng           the seed of the search. It repeats a search that `seconds` does not cut short

    As in `rposat.run`: `paper`, `assumes`, `agent`, `lagged`, `settings`, `progress` and `flags`.

    >>> import rposat
    >>> @rposat.claim("nothing-costs-anything")
    ... def free(run):
    ...     return rposat.at_most(run.v_pi, 0)
    >>> rposat.falsify(free, examples=20).replay.confirmed
    True
    """
    paper = paper_for(paper, agent).assuming(assumes)
    lemmas, of_runs = lemmas_for(paper, claim)
    if isinstance(claim, Lemma) or (lemmas and not of_runs):
        if agent or bonus_scale is not None or lagged or settings or counts or least_states != 1 or flags:
            raise InputError(
                "A lemma has no agent and no MDP. Its search takes only seconds, examples and a seed."
            )
        return search_lemmas(lemmas, paper, seconds=seconds, examples=examples, rng=rng, progress=progress)
    target, *unsearched = claims_for(paper, claim)
    player = find_agent(_agent_for(paper, target) if agent is None else agent, paper)
    usual = {"bonus_scale": 1 if bonus_scale is None else bonus_scale, "lagged": lagged or player.lagged}
    told = settings_of(paper, 1, settings, **checked_flags(paper, flags), **usual)
    examples = 2000 if examples is None else examples
    by_rate = _judged_by_rate(paper, claim, [target, *unsearched])
    least_states = whole_number("least_states", least_states, most=50)
    tried = candidates(paper, target, player, told, bonus_scale, counts, least_states, by_rate)
    described = partial(
        Falsification,
        claim=target.id,
        statement=" ".join(
            one.worded(one.statement, player.maximises or paper.in_rewards) for one in by_rate or [target]
        ),
        exercised_where=target.exercised_where,
        known_false=any(one.known_false for one in by_rate or [target]),
        agent=player.name,
        unsearched=(*(one.id for one in unsearched if one not in by_rate), *(one.id for one in lemmas)),
    )
    began, seed = time.monotonic(), as_seed(rng)
    found = _searched(tried, described, bool(by_rate), seconds, examples, progress, seed)
    found = _with_trivial_bound(paper, player, told, target, found)

    def among_stationary() -> Falsification:
        stationary = tried.map(lambda one: next(twins_of(one), one) if step_dependence(one.mdp) else one)
        left = max(seconds - (time.monotonic() - began), seconds / 10)
        return _searched(stationary, described, bool(by_rate), left, examples, progress, seed)

    return _preferring_stationary(found, among_stationary) if leaves_it_open(paper) else found


def _preferring_stationary(found: Falsification, search: Callable[[], Falsification]) -> Falsification:
    """Replace a step-dependent witness with a twin of it, or one that `search` finds. Otherwise say so."""
    if not (found.witness and step_dependence(found.witness.mdp)):
        return found
    try:
        for twin in twins_of(found.witness):
            if (replayed := confirm(twin)).confirmed:
                return replace(found, witness=twin, replay=replayed, sample=replayed.sample)
        again = search()
    except KeyboardInterrupt:
        raise Interrupted(replace(found, partial=True)) from None
    if again.witness:
        return found if step_dependence(again.witness.mdp) else again
    if again.unconfirmed or not again.exercised:
        return found
    note = f"It held on the {again.exercised:,} stationary MDPs and settings that exercised it. {DECLARE_IT}"
    return replace(found, witness=replace(found.witness, note=note), step_dependent=True)


def _searched(
    tried: st.SearchStrategy[Witness],
    described: Callable[..., Falsification],
    by_rate: bool,
    seconds: float,
    examples: int,
    progress: Progress | None,
    seed: int,
) -> Falsification:
    """Search among the candidates, and give what was found to `described`."""
    if by_rate:
        rounds = RateRounds(seconds, examples, progress, seed)
        return outcome_after(
            partial(rounds.run, tried), lambda cut: described(**rounds.findings(), partial=cut)
        )
    search = Search(_attempt, seconds, examples, progress)

    def outcome(interrupted: bool) -> Falsification:
        witness, replayed, unconfirmed = None, None, len(search.found)
        # A second Ctrl-C gives up the replay, and the violations are then reported as unconfirmed.
        with suppress(KeyboardInterrupt) if interrupted else nullcontext():
            witness, replayed, unconfirmed = _smallest_confirmed(search.found)
        return described(
            examples=search.examples,
            exercised=search.exercised,
            usage=search.usage if search.exercised else None,
            witness=witness,
            replay=replayed,
            closest=None if witness else search.closest,
            unconfirmed=unconfirmed,
            out_of_time=search.out_of_time,
            partial=interrupted,
        )

    return outcome_after(partial(search.run, tried, seed), outcome)


def _with_trivial_bound(
    paper: Paper, agent: Agent, settings: Settings, claim: Claim, found: Falsification
) -> Falsification:
    """If no run exercised the claim because no agent could break its bound, say from which K one could."""
    if found.exercised or found.witness:
        return found
    with suppress(InputError):  # the claim may need a snapshot, or an MDP of another kind
        config = RunConfig.of(paper.default_mdp(_SMALL), 100, paper=paper, agent=agent, claims=[claim])
        config = replace(config, settings=replace(settings, episodes=100))
        if play_without_advice(config)[claim.id].trivial_bound:
            reason = judge(config, played(config))[claim.id].reason
            where = f"an agent could break it. At S = A = H = 2: {reason}".removesuffix(".")
            return replace(found, exercised_where=where)
    return found


def _judged_by_rate(paper: Paper, name: str | Claim, claims: Sequence[Claim]) -> Sequence[Claim]:
    """Return the claims that fail as a union, if what is named is a probability, and otherwise none."""
    is_statement = isinstance(name, str) and ":" not in name and name not in paper.catalogue.claims
    if is_statement:
        id = paper.outline.find(str(name), paper.catalogue.claims)
        if id in paper.outline.statements and chance_of(paper, paper.outline.statements[id]):
            return [one for one in claims if _agent_for(paper, one) == _agent_for(paper, claims[0])]
    return claims[:1] if is_left_to_chance(paper, claims[0]) else ()


def _attempt(candidate: Witness) -> Attempt:
    """Play a candidate. A violation after a failure event says nothing."""
    try:
        result = play_without_advice(candidate)[candidate.claim]
    except InputError as error:
        H, S, A = candidate.mdp.costs.shape
        raise InputError(f"With S={S}, A={A}, H={H}: {error}") from None
    if result.outcome == "skipped":
        raise InputError(f"{candidate.claim} cannot be checked on {candidate.agent.name}. {result.reason}")
    violation = result.first_violation
    if violation and violation.after_failure_event:
        return Attempt()
    return Attempt(result.usage, result.exercised > 0, violation is not None)


def _smallest_confirmed(found: Sequence[Witness]) -> tuple[Witness | None, Replay | None, int]:
    """Return the smallest candidate that replays. Among equals that is the latest, and most shrunk.

    If none does, also return how many stay in doubt, because only float64 rejected them.
    """
    latest_first = found[::-1]
    by_size = sorted(latest_first, key=lambda one: (one.mdp.costs.size, one.settings.episodes))
    in_doubt = 0
    for witness in by_size[:20]:
        if (replayed := confirm(witness)).confirmed:
            return *_cut_short(witness, replayed), 0
        if replayed.arithmetic == "float64":
            in_doubt = len(found)
    return None, None, in_doubt


def _cut_short(witness: Witness, replayed: Replay) -> tuple[Witness, Replay]:
    """Shorten a witness to end at its violation, as long as one remains. Changing K changes the bonus."""
    while replayed.claim and (violation := replayed.claim.first_violation) and not witness.snapshot:
        shorter = replace(witness, settings=replace(witness.settings, episodes=violation.episode))
        if violation.episode == witness.settings.episodes or not (again := confirm(shorter)).confirmed:
            break
        witness, replayed = shorter, again
    return witness, replayed


def _agent_for(paper: Paper, claim: Claim) -> str | None:
    """Return the paper's agent that owes this claim of a statement, if it is not one for the first agent."""
    _, *others = paper.agents_meant_by(claim)
    is_stated = any(claim.id in one.claims for one in paper.outline.statements.values())
    return others[0].name if others and is_stated else None


def claims_for(paper: Paper, name: str | Claim) -> list[Claim]:
    """Return a user's own claim, the paper's claim of that id, or all those of the statement of that id."""
    claims = paper.catalogue.claims
    if isinstance(name, Claim) and name.id in claims and claims[name.id].check is name.check:
        return [claims[name.id]]
    if not isinstance(name, str) or ":" in name:
        return [users_claims(paper.catalogue, [name])[0]]
    id = name if name in claims else paper.outline.find(name, claims)
    if not (named := [id] if id in claims else paper.outline.statements[id].claims):
        explain = command("explain", id, *paper.words or ())
        raise InputError(f"{id} has no run-time claim to search against. See its evidence with: {explain}")
    return [claims[one] for one in named]
