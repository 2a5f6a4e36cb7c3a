"""Turn a comparison that is false in some episode into a record of where it fails, and by how much."""

import numpy as np

from rposat.claims.comparison import Comparison, Relation
from rposat.claims.evidence import Evidence
from rposat.claims.outcomes import Violation
from rposat.claims.rewards import worded
from rposat.claims.tally import first_violated_place

_SIGNS: dict = dict.fromkeys(Relation, "<=") | {Relation.EQUAL: "==", Relation.POSITIVE: ">"}


def episode_of(run: Evidence, comparison: Comparison, t: int) -> int:
    return run.history.episode + (0 if comparison.at_start else t + 1)


def violation_in(run: Evidence, comparison: Comparison, t: int, own_units: bool) -> Violation:
    """The first violated place of the block's episode t. A claim with `own_units` is not reworded."""
    shape, mdp, in_rewards = comparison.left.shape, run.truth.mdp, run.history.in_rewards and not own_units
    index = first_violated_place(comparison, run.tolerance, t)
    place = dict(zip("hsa" if comparison.axes is None else comparison.axes, index[:-1], strict=False))
    details = [worded(comparison.detail(index), in_rewards)] if comparison.detail else []
    if "h" in place and "s" not in place:
        place |= {"s": int(run.states[place["h"], t]), "a": int(run.actions[place["h"], t])}
    elif "h" in place and _is_unreachable(run, place["h"], place["s"]):
        details.append("This state is unreachable: no policy gets to it at this step.")
    for axis, named in (("a", comparison.actions), ("y", comparison.next_states)):
        if named is not None:
            place[axis] = int(np.broadcast_to(named, shape)[index])
    left, right = float(comparison.left[index]), float(np.broadcast_to(comparison.right, shape)[index])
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
