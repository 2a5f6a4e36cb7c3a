"""The three claims that any learner owes, whatever its algorithm.

`policy-improves` is judged in any run. The other two are *probes*: they are judged at the end of a run on a
tiny MDP with large gaps, and `running/probes.py` chooses those runs. All three thresholds are empirical.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rposat.claims.claim import claim
from rposat.claims.comparison import Comparison, at_most, positive, sum_over
from rposat.claims.evidence import Evidence

# A decision that is stuck has about 1 or 2 times the uniform policy's regret, and ε-greedy has ε times it.
_SHARE_OF_UNIFORM = 1 / 3
_OFTEN = 0.1  # a state is judged if this share of the episodes visit it


@claim("learns", on_request=True, exercised_where="the agent plays the probes")
def learns(run: Evidence) -> Comparison:
    """On tiny MDPs with large gaps, regret falls to under a third of the uniform policy's."""
    late = run.k > 0.75 * run.K
    here = _here(run) & late
    visits = run.running_sum("learns: visits", here)
    mean_policy = run.running_sum("learns: policy", here[:, :, None] * run.policy) / visits[:, :, None]
    gaps = run.q_star - run.v_star[:, :, None]
    judged = (
        (run.k == run.K) & (visits >= _OFTEN * run.K / 4) & (gaps.max(axis=2) > run.tolerance.noticeable())
    )

    def what_it_does(at: tuple[int, ...]) -> str:
        h, s, t = at
        best, chances = run.truth.optimal_action[h, s], mean_policy[h, s, :, t]
        instead = np.where(np.arange(run.A) == best, -1, chances).argmax()
        return (
            f"The best action there is {best}. In the last quarter of the run, the agent gave it a "
            f"probability of {chances[best]:.2f}, and gave {chances[instead]:.2f} to action {instead}, which "
            f"is worse by {gaps[h, s, instead, 0]:.2f}."
        )

    share = sum_over(mean_policy * gaps, axis=2) / gaps.mean(axis=2)
    figures = {"least_share": np.where(judged, share, np.inf)}
    if "v" in run.block.arrays:  # the share of its visits, at the state where that is largest
        figures["at_cap"] = np.where(
            judged, run.running_sum("learns: cap", here & _at_cap(run)[:, None]) / visits, 0
        )
    return at_most(
        share,
        _SHARE_OF_UNIFORM,
        where=judged,
        exercised=judged,
        size="probability",
        part="its regret over the uniform policy's",
        detail=what_it_does,
        figures=figures,
    )


# Over 8 times the episodes, an error of order 1/√k falls to 0.35 of what it was. Logarithms add a little.
_SHRUNK = 0.6
_TINY_ERROR = 0.03


@claim(
    "values-converge",
    needs="v",
    on_request=True,
    exercised_where="the agent plays the probes",
)
def values_converge(run: Evidence) -> Iterator[Comparison]:
    """The agent's values approach the true values of its own policy."""
    # Each window is a doubling long, so an agent that plans only on doubling is seen at every phase.
    early, late = (run.k > run.K / 16) & (run.k <= run.K / 8), run.k > run.K / 2
    at_cap, here = run.running_sum("values: cap", _at_cap(run).any(axis=0) & early) / (run.K / 16), _here(run)
    judged = run.k == run.K
    tables = {"V": (here, run.v, run.v_pi, run.v_star)}
    if "q" in run.block.arrays:
        taken = here[:, :, None] & (run.actions[:, None, None] == np.arange(run.A)[:, None])
        tables["Q"] = (taken, run.q, run.q_pi, run.q_star)
    for name, (visited, *values) in tables.items():
        before = _Means.of(run, f"values: early {name}", visited & early, *values)
        after = _Means.of(run, f"values: late {name}", visited & late, *values)
        # Q-learning estimates the optimal value while it explores, so that is right too.
        own, to_best = ([one.error(up_to_best) for one in (after, before)] for up_to_best in (False, True))
        error, earlier = np.where(own[0] <= _SHRUNK * own[1], own, to_best)
        yield at_most(
            error,
            np.fmax(_SHRUNK * earlier, _TINY_ERROR),
            where=judged,
            exercised=judged,
            axes="",
            part=f"the mean error of {name}",
            detail=partial(_how_far, run, name, earlier, after),
            figures={"at_cap": at_cap},
        )


class _Means(NamedTuple):
    """Means over the visits in a window, of each state or cell: [H,S,B] or [H,S,A,B].

    Taking the mean first removes the noise of posterior samples and of a constant learning rate.
    """

    visits: np.ndarray
    reported: np.ndarray
    of_policy: np.ndarray
    best: np.ndarray

    @classmethod
    def of(cls, run: Evidence, name: str, visited: np.ndarray, *values: np.ndarray) -> "_Means":
        reported, of_policy, best = values
        terms = np.stack([visited, np.where(visited, reported, 0), visited * of_policy])
        visits, *sums = run.running_sum(name, terms)
        return cls(visits, sums[0] / np.maximum(visits, 1), sums[1] / np.maximum(visits, 1), best)

    def weighted_errors(self, up_to_best: bool) -> np.ndarray:
        """The visits times the distance to the policy's value, or to the range from that to the optimum."""
        lowest = self.best if up_to_best else self.of_policy
        return self.visits * np.abs(self.reported - np.clip(self.reported, lowest, self.of_policy))

    def error(self, up_to_best: bool) -> np.ndarray:
        """[B] the mean error at the step where it is largest."""
        errors, visits = (
            x.reshape(len(x), -1, x.shape[-1]) for x in (self.weighted_errors(up_to_best), self.visits)
        )
        return (sum_over(errors, axis=1) / sum_over(visits, axis=1)).max(axis=0)


def _how_far(run: Evidence, name: str, earlier: np.ndarray, after: _Means, at: tuple[int, ...]) -> str:
    (t,) = at
    errors = after.weighted_errors(up_to_best=True)[..., t]
    h, s, *action = place = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    found, true = after.reported[*place, t], after.of_policy[*place, t]
    if run.history.in_rewards:
        found, true = run.H - h - found, run.H - h - true
    cell = f"step {h + 1}, state {s}" + "".join(f", action {a}" for a in action)
    return (
        f"It was {earlier[t]:.3f} at an eighth of the run, and should have fallen with the visits. At "
        f"{cell}, {name} is {found:.3f}, and the true value under the agent's own policy is {true:.3f}. "
        f"{_choice(run, h, s, t)}"
    )


def _choice(run: Evidence, h: int, s: int, t: int) -> str:
    best = run.truth.optimal_action[h, s]
    return (
        f"The best action there is {run.truth.mdp.action_labels[best]!r}, and the agent gives it a "
        f"probability of {run.policy[h, s, best, t]:.2f}."
    )


def _at_cap(run: Evidence) -> np.ndarray:
    """[H,B] whether the value that the episode meets at this step is as optimistic as any can be."""
    return run.visited(run.q if "q" in run.block.arrays else run.v) <= run.tolerance.noticeable()


def _here(run: Evidence) -> np.ndarray:
    """[H,S,B] whether the episode is in this state at this step."""
    return run.states[:-1, None] == np.arange(run.S)[:, None]


_CLEAR_PREFERENCE = 0.01  # between the best and the worst action in Q
_FEW_VISITS, _MANY_VISITS = 20, 100
# An agent may play at random for a while, or change its policy only when a count doubles. So it is blamed
# only at the end of a run this long, and only where Q had a preference at this share of the visits.
_LONG_RUN, _MOST_VISITS = 1000, 2 / 3


@claim(
    "policy-improves",
    needs="q",
    on_request=True,
    exercised_where="Q prefers some action, and the policy has been seen to follow it",
)
def policy_improves(run: Evidence) -> Iterator[Comparison]:
    """The policy follows the agent's own Q: it favours the actions that Q prefers, or moves towards them."""
    spread, here = run.q.max(axis=2) - run.q.min(axis=2), _here(run)
    gains = _gains(run) * (spread > run.tolerance.noticeable())
    # With `margin` taken off, a sum of gains is positive if they are 3 times the losses. With it added, the
    # sum is positive unless the losses are 3 times the gains, or there is neither.
    margin = np.abs(gains) / 2
    visits, clear_visits = run.running_sum(
        "improves: visits", np.stack([here, here & (spread > _CLEAR_PREFERENCE)])
    )

    pooled = sum_over((gains - margin).reshape(4, -1, run.B), axis=1)
    favour = _best_reading(run.running_sum("improves: pooled", pooled))
    preferring = run.running_sum(
        "improves: episodes", (here & (spread > run.tolerance.noticeable())).any(axis=(0, 1))
    )
    follows = (favour > 0) & (preferring >= _FEW_VISITS)
    yield positive(favour, where=follows, excused=clear_visits.max(axis=(0, 1)) < _FEW_VISITS)

    sums = run.running_sum("improves: by state", gains + margin)
    is_due = (run.k == run.K) & (run.played >= max(_LONG_RUN, 3 * run.history.start.episode))

    def what_it_does(at: tuple[int, ...]) -> str:
        h, s, t = at
        preferred, labels = run.q[h, s, :, t].argmin(), run.truth.mdp.action_labels
        conduct = "moved away from" if sums[2:, h, s, t].any() else "never moved towards"
        return (
            f"On {run.truth.mdp.name or 'this MDP'}, Q had a clear preference at {clear_visits[at]:,.0f} "
            f"visits there, and the policy {conduct} it. Q now prefers action {labels[preferred]!r}, whose "
            f"probability is {run.policy[h, s, preferred, t]:.2f}. {_choice(run, h, s, t)}"
        )

    yield positive(
        _best_reading(sums),
        where=is_due & (clear_visits >= np.maximum(_MANY_VISITS, _MOST_VISITS * visits)),
        exercised=False,
        counted=False,
        part="what the policy gains under the agent's own Q",
        detail=what_it_does,
    )


def _gains(run: Evidence) -> np.ndarray:
    """[4,H,S,B] by how much Q^k, and then Q^{k−1}, rate π^k above the uniform policy, and then above π^{k−1}.

    Greedy and ε-greedy policies gain on the uniform one, and a step of mirror descent gains on the policy
    before it. Both Qs are tried, since an agent may report Q from before or after its update.
    """
    q_before = run.episode_before("improves: q", run.q, run.q[..., 0])
    step = run.policy - run.episode_before("improves: policy", run.policy, run.policy[..., 0])
    tilt = run.policy - 1 / run.A
    gains = -np.stack([sum_over(q * change, axis=2) for change in (tilt, step) for q in (run.q, q_before)])
    return np.where(np.abs(gains) > run.tolerance.creep * run.H, gains, 0)


def _best_reading(sums: np.ndarray) -> np.ndarray:
    """Combine sums of the four `_gains`. A step must gain under both Qs.

    Otherwise a policy that always takes the worst action would count, since it can only leave the old worst.
    """
    return np.maximum(np.maximum(sums[0], sums[1]), np.minimum(sums[2], sums[3]))


# A user may waive any of these by name.
LEARNING = {
    policy_improves.id: replace(policy_improves, warms_up=True),
    **{one.id: replace(one, probe=True) for one in (learns, values_converge)},
}
