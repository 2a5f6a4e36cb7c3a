"""The monitor: it is shown the blocks of a run in order, and keeps each claim's score.

Claims are scored on one thread or two. The scores are the same either way.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import wait
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from math import isfinite
from threading import Condition
from typing import Any, Generic, TypeVar

import numpy as np

from rposat.claims.catalogue import Catalogue
from rposat.claims.ceilings import UNBREAKABLE, Ceilings, Trivial
from rposat.claims.claim import OWN_CONDITION, Claim, worded
from rposat.claims.comparison import INEQUALITIES, Comparison, Relation, extreme
from rposat.claims.evidence import Evidence
from rposat.claims.guard import Guard, forget_pieces, wants_writeable
from rposat.claims.history import History
from rposat.claims.outcomes import ClaimResult, Outcome, Violation
from rposat.claims.tally import tally_block, tally_episodes, tally_places
from rposat.errors import InputError, unknown
from rposat.mdp import MDP
from rposat.second_core import has_spare_core, helper
from rposat.trace import Block, Settings, Snapshot

_SIGNS: dict = dict.fromkeys(Relation, "<=") | {Relation.EQUAL: "==", Relation.POSITIVE: ">"}


def episode_of(run: Evidence, comparison: Comparison, t: int) -> int:
    return run.history.episode + (0 if comparison.at_start else t + 1)


def violation_in(run: Evidence, comparison: Comparison, t: int, own_units: bool) -> Violation:
    """The first violated place of the block's episode t. The sides of one with `own_units` are kept."""
    shape, mdp, in_rewards = comparison.left.shape, run.truth.mdp, run.history.in_rewards and not own_units
    index = comparison.place(int(np.argmax(tally_places(comparison, run.tolerance, t).violated)), t)
    place = dict(zip("hsa" if comparison.axes is None else comparison.axes, index[:-1], strict=False))
    details = [comparison.detail(index)] if comparison.detail else []
    if "h" in place and "s" not in place:
        place |= {"s": int(run.states[place["h"], t]), "a": int(run.actions[place["h"], t])}
    elif "h" in place and _is_unreachable(run, place["h"], place["s"]):
        details.append("This state is unreachable: no policy gets to it at this step.")
    for axis, named in (("a", comparison.actions), ("y", comparison.next_states)):
        if named is not None:
            place[axis] = int(np.broadcast_to(named, shape)[index])
    left, right = comparison.sides_at(index)
    below_zero = comparison.relation in (Relation.BETWEEN, Relation.INSIDE) and left < 0
    relation = ">=" if below_zero or comparison.turned else _SIGNS[comparison.relation]
    left, right = (right, left) if comparison.turned else (left, right)
    ceiling = None
    if in_rewards and comparison.payoff:
        ceiling = float(run.H - place["h"] if comparison.payoff == "value" else 1)
    return Violation(
        episode=episode_of(run, comparison, t),
        step=place["h"] + 1 if "h" in place else None,
        state=mdp.state_labels[place["s"]] if "s" in place else None,
        action=mdp.action_labels[place["a"]] if "a" in place else None,
        next_state=mdp.state_labels[place["y"]] if "y" in place else None,
        part=worded(comparison.part, in_rewards),
        left=left,
        relation=relation,  # type: ignore[arg-type]
        right=0.0 if below_zero else right,
        detail=" ".join(details) or None,
        reward_ceiling=ceiling,
    )


def _is_unreachable(run: Evidence, h: int, s: int) -> bool:
    """Whether no episode can reach this state, found by working back through the states that lead to it."""
    mdp = run.truth.mdp
    leading = np.arange(run.S) == s
    for step in reversed(range(h)):
        leading = mdp.expect_next(step, leading).any(axis=1)
    return not mdp.start[leading].any()


class Score:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.ceilings = Ceilings(claim)
        self.skipped_because: str | None = None
        self.failed_premise: tuple[str, int] | None = None
        self.exercised = 0
        self.places = 0
        self.usage = 0.0
        self.exact = True
        self.excused = False
        self.first_exercised: int | None = None
        self.violation: Violation | None = None
        self.branches: Counter[str] = Counter()
        self.figures: dict[str, float] = {}

    @property
    def reached(self) -> bool:
        """Whether the claim has been exercised, on its `must_reach` branch if it names one."""
        return (self.branches[self.claim.must_reach] if self.claim.must_reach else self.exercised) > 0

    def add(self, run: Evidence) -> list[Comparison]:
        """Judge a block, up to the episode in which a premise failed. Returns what it compared."""
        judged = run.B if self.failed_premise is None else self.failed_premise[1] - run.history.episode - 1
        if judged <= 0:
            return []
        comparisons, record = self.claim.comparisons(run), self.usage
        was_exercised, was_violated = self.exercised > 0, self.violation is not None
        for index, marked in enumerate(comparisons):
            count, violated, usage = tally_block(marked, run.tolerance, record)
            comparison = self.ceilings.discounted(run, comparisons, index) if count else marked
            if comparison is not marked:
                comparisons[index] = comparison
                count, violated, usage = tally_block(comparison, run.tolerance, record)
            if judged < run.B or (violated and not was_violated) or (count and not was_exercised):
                count, usage = self._by_episode(run, comparison, judged)
            self.usage = max(self.usage, usage)
            if comparison.counted:
                self.exercised += count
                self._note_details(comparison, judged)
        return comparisons

    def _by_episode(self, run: Evidence, comparison: Comparison, judged: int) -> tuple[int, float]:
        """The count and the usage of the first `judged` episodes. Notes when things first happen."""
        exercised, violated, usage = (row[:judged] for row in tally_episodes(comparison, run.tolerance))
        if exercised.any() and comparison.counted:
            first = episode_of(run, comparison, int(np.argmax(exercised > 0)))
            self.first_exercised = min(first, self.first_exercised or first)
        if violated.any():
            t = int(np.argmax(violated > 0))
            if self.violation is None or episode_of(run, comparison, t) < self.violation.episode:
                self.violation = violation_in(run, comparison, t, self.claim.units == "rewards")
        return int(exercised.sum()), float(usage.max())

    def _note_details(self, comparison: Comparison, judged: int) -> None:
        episodes = comparison.left.shape[-1]
        self.places += comparison.left.size // episodes * min(judged, episodes)
        self.exact &= comparison.relation not in INEQUALITIES
        for name, mask in comparison.branches.items():
            self.branches[name] += int(np.count_nonzero(mask[..., :judged]))
        for name, figure in comparison.figures.items():
            so_far = figure[..., :judged]
            if extreme(name) is max:
                self.figures[name] = float(so_far.max(initial=self.figures.get(name, -np.inf)))
            elif (least := float(so_far.min(initial=self.figures.get(name, np.inf)))) < np.inf:
                self.figures[name] = least
        self.excused = bool(np.asarray(comparison.excused).flat[-1])

    def result(self, history: History, after_failure_event: bool | None, advise: bool) -> ClaimResult:
        claim, reason, where, trivial = self.claim, None, "", None
        if self.skipped_because:
            return ClaimResult(claim.id, "skipped", reason=self.skipped_because)
        outcome: Outcome = "violated" if self.violation else "held" if self.reached else "vacuous"
        if self.violation:
            if claim.known_false:
                reason = "It is known to be false as printed, so this fails no run."
            elif not claim.is_owed(history.settings):
                departure = history.settings.outside_premises() or "bonus_scale is not 1"
                reason = f"It rests on the paper's bonus, and {departure}, so this fails no run."
        elif self.failed_premise:
            premise, episode = self.failed_premise
            reason = f"It was not judged from episode {episode:,} on, where its premise {premise} failed."
        elif not self.reached and (trivial := self._trivial(history, advise)):
            reason = trivial.sentence
        elif not self.reached:
            where = claim.worded(claim.exercised_where, history.in_rewards)
            reason = f"It counts only where {where}."
        return ClaimResult(
            id=claim.id,
            outcome=outcome,
            exercised=self.exercised,
            places=self.places,
            usage=self.usage if self.exercised or self.violation else None,
            first_exercised=self.first_exercised,
            first_violation=self.violation
            and replace(self.violation, after_failure_event=after_failure_event),
            branches=dict(self.branches),
            figures=dict(self.figures),
            reason=reason,
            tolerated=outcome == "violated" and reason is not None,
            exact=self.exact and self.places > 0,
            exercised_where=where,
            episodes_needed=trivial.episodes_needed if trivial else None,
            trivial_bound=trivial.lasts if trivial else None,
        )

    def _trivial(self, history: History, advise: bool) -> Trivial | None:
        """Explain a vacuous claim by its trivial bound, unless its author's own words explain it."""
        if self.exercised or not (
            self.ceilings.has_discounted or self.claim.exercised_where == OWN_CONDITION
        ):
            return None
        if not advise:
            return Trivial(UNBREAKABLE, None) if self.ceilings.has_discounted else None
        start = history.start.episode
        return self.ceilings.explained(history.episode - start, from_snapshot=start > 0)


Found = TypeVar("Found")


def score_all(scores: Sequence[Score], add: Callable[[Score], Found], together: bool) -> dict[str, Found]:
    """What `add` gives for each. `scores` lists a premise before the claims that rest on it."""
    # From the first claim that is not pure, one thread works through them in order.
    shared = list(takewhile(lambda score: together and score.claim.pure, scores))
    found = _on_two_threads(shared, add) if shared else {}
    return {score.claim.id: found[score.claim.id] if score in shared else add(score) for score in scores}


def _on_two_threads(scores: Sequence[Score], add: Callable[[Score], Found]) -> dict[str, Found]:
    queue = _Queue(scores, add)
    helping = helper().submit(queue.work, is_helper=True)
    try:
        queue.work(is_helper=False)
    finally:
        # The helper may still be playing the next block.
        if not helping.cancel():
            wait([helping])
    if not helping.cancelled():
        helping.result()
    return queue.found


class _Queue(Generic[Found]):
    def __init__(self, scores: Sequence[Score], add: Callable[[Score], Found]) -> None:
        self.found: dict[str, Found] = {}
        self._waiting, self._add, self._changed = list(scores), add, Condition()
        self._unfinished = {score.claim.id for score in scores}

    def work(self, is_helper: bool) -> None:
        try:
            with np.errstate(all="ignore"):  # each thread has its own
                while score := self._take(is_helper):
                    self.found[score.claim.id] = self._add(score)
                    with self._changed:
                        self._unfinished.remove(score.claim.id)
                        self._changed.notify()
        except BaseException:
            with self._changed:
                self._waiting.clear()
                self._changed.notify()
            raise

    def _take(self, is_helper: bool) -> Score | None:
        """A claim whose premises are judged. The helper works from the end, on other evidence."""
        with self._changed:
            while self._waiting:
                for score in reversed(self._waiting) if is_helper else self._waiting:
                    if self._unfinished.isdisjoint(score.claim.given):
                        self._waiting.remove(score)
                        return score
                self._changed.wait()
        return None


_LARGEST_REUSED_BYTES = 2**25 - 2**16  # just under the 32 MiB to which glibc adapts


@cache
def reuse_freed_memory() -> None:
    """Allocate one large array, and free it untouched.

    glibc keeps up to twice as much freed memory as the largest array that a program has freed (see
    M_MMAP_THRESHOLD in its manual). A block is many small arrays, so without this one their memory would go
    back to the system after every block. Taking it again makes a long run up to 60% slower.
    """
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)


# It is shown each block's evidence and each claim's comparisons, before the history moves on.
Watcher = Callable[[Any, dict[str, list[Comparison]]], None]
# The largest array that the guard copies for pure claims, so that a large MDP needs no more memory.
_MOST_SAVED_BYTES = 2**21 + 64  # with the padding that aligns an array


class Monitor:
    """Checks the blocks of one run against its claims.

    `regret` and `sat_sums` [H] are summed over the episodes seen. `latest` is the last block seen.
    Without `ceilings`, a regret bound is exercised wherever its claim says so, even if it is trivial.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        mdp: MDP,
        settings: Settings,
        claims: Iterable[Claim],
        start: Snapshot,
        watcher: Watcher | None = None,
        in_rewards: bool = False,
        spec: str = "",
        ceilings: bool = True,
    ) -> None:
        reuse_freed_memory()
        self._catalogue, self.watcher, self._has_ceilings = catalogue, watcher, ceilings
        self.regret = 0.0
        self.latest: Block | None = None
        self.single_precision = False
        self.sat_sums = np.zeros(mdp.horizon)
        self._selected = list(claims)
        # Premises come first, so that what rests on one learns of its failure within the same block.
        self._claims = catalogue.with_premises(self._selected)
        if all(claim.pure for claim in self._claims.values()):
            guard = Guard(most_bytes=_MOST_SAVED_BYTES)
        else:
            # The guard finds some changes only after they are made, and the caller may use these again.
            guard, (mdp, settings, start) = Guard(), deepcopy((mdp, settings, start))
        self._new_history = partial(History, mdp, settings, start, in_rewards, spec)
        self._begin(guard)

    def _begin(self, guard: Guard) -> None:
        history = self._new_history()
        history.guard = guard
        self.history, self.scores = history, {id: Score(claim) for id, claim in self._claims.items()}
        for score in self.scores.values():
            if score.claim.cumulative and history.episode > 0:
                score.skipped_because = "It is about the run from episode 1, and this starts from a snapshot."
            if score.claim.of_step and history.episode == 0:
                score.skipped_because = "It is about the step from a snapshot: give one with --from."

    def observe(self, block: Block) -> None:
        try:
            self._observe(block)
        except InputError as error:
            if self.latest is not None or not wants_writeable(error):
                raise
            self._begin(Guard(locks=False))
            self._observe(block)

    def _observe(self, block: Block) -> None:
        run, first_block = self._catalogue.evidence(self.history, block), self.history.is_first_block
        self._skip_for_lack_of(block.arrays)
        if first_block and self._has_ceilings:
            first = block.first(1)
            for score in self.scores.values():
                score.ceilings.begin(run, first)
        with (
            np.errstate(all="ignore"),
            self.history.guard.block(run),
        ):  # NaN and ∞ are for the claims to judge
            due = [
                score
                for score in self.scores.values()
                if not score.skipped_because and (first_block or not score.claim.of_step)
            ]
            # The first block compiles, and the guard watches every claim in it, as it does without locks.
            together = not first_block and self.history.guard.locks and self._catalogue.pure_evidence
            compared = score_all(due, partial(self._add, run), together and has_spare_core())
            if self.watcher:
                self.watcher(run, compared)
            self.regret = float(run.regret[0, -1])
            self.sat_sums = np.zeros(0) if block.v is None else run.sat[:, -1].copy()
        forget_pieces(run)
        self.latest = block
        self.single_precision |= block.single_precision
        self.history.ledger.advance(run.visits)
        self.history.episode += len(block)

    def results(self, advise: bool = False) -> dict[str, ClaimResult]:
        """Return each claim's result. With `advise`, say from which K a trivial regret bound would bite."""
        scores = [self.scores[claim.id] for claim in self._selected]
        history = self.history
        return {
            score.claim.id: score.result(history, self._after_failure_event(score), advise)
            for score in scores
        }

    def _skip_for_lack_of(self, arrays: Collection[str]) -> None:
        for score in self.scores.values():
            for name in score.claim.needs:
                if name not in arrays and name not in self._catalogue.optional:
                    raise InputError(
                        f"The claim {score.claim.id} needs an array that the agent does not expose. "
                        f"{unknown('array', str(name), arrays)}"
                    )
                if name not in arrays:
                    score.skipped_because = f"It needs the array {name!r}, which the agent does not report."

    def _add(self, run: Any, score: Score) -> list[Comparison]:
        score.failed_premise = score.failed_premise or self._failed_premise(score.claim)
        found = score.add(run)
        return found if self.watcher else []  # otherwise their memory can serve the next claim

    def _failed_premise(self, claim: Claim) -> tuple[str, int] | None:
        failures = [(id, found.episode) for id in claim.given if (found := self.scores[id].violation)]
        failures += filter(None, (self.scores[id].failed_premise for id in claim.given))
        return min(failures, key=lambda failure: failure[1], default=None)

    def _after_failure_event(self, score: Score) -> bool | None:
        if score.violation is None:
            return None
        # Use the failure events among the claim's premises, or all of the paper's if there are none.
        premises = self._catalogue.with_premises([score.claim]).values()
        every = [one.id for one in premises if one.failure_event and one is not score.claim]
        every = every or [
            id for id in self._catalogue.failure_events if not self._catalogue.claims[id].on_request
        ]
        events = [self.scores[id] for id in every if id in self.scores]
        others = [event.violation for event in events if event is not score]
        # A NaN in a failure event comes from the agent's arrays, so it does not count as a chance failure.
        if any(
            other and isfinite(other.left) and other.episode <= score.violation.episode for other in others
        ):
            return True
        return False if every and len(events) == len(every) else None
