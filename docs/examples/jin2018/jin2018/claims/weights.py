"""(4.2) and Lemma 4.1, for the weights that the agent's own learning rates make.

With the checker's rates no agent could violate these. So they read `rate` [H], the α that the agent used at
each step of the episode, and they skip an agent that does not report it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jin2018.claims.notation import visit
from rposat import at_least, at_most, claim, equal, shared


def after_visit(run: Any, name: str, add: Any, keep: Any, initial: float = 0.0) -> np.ndarray:
    """The visited cell's x, once this visit has made it keep·x + add: a step array."""
    return keep * run.visited(run.over_visits(name, add, keep, initial)) + add


@shared
def mean_root(run: Any) -> np.ndarray:
    """Σ α_t^i/√i."""
    return after_visit(run, "roots", run.rate / np.sqrt(visit(run)), 1 - run.rate)


@claim("weights-sum", cites="(4.2)", needs="rate", exercised_where="a cell is visited")
def weights_sum(run: Any) -> Iterator[Any]:
    """For t ≥ 1, α_t^0 = 0 and Σ α_t^i = 1."""
    for part, add, initial, due in (("α_t^0", 0.0, 1.0, 0.0), ("Σ α_t^i", run.rate, 0.0, 1.0)):
        yield equal(after_visit(run, part, add, 1 - run.rate, initial), due, exercised=True, part=part)


@claim("weights-roots", cites="Lemma 4.1(a)", needs="rate", exercised_where="a cell is visited again")
def weights_roots(run: Any) -> Iterator[Any]:
    """1/√t ≤ Σ α_t^i/√i ≤ 2/√t."""
    t = visit(run)
    yield at_least(mean_root(run), 1 / np.sqrt(t), exercised=t > 1, part="the lower bound")
    yield at_most(mean_root(run), 2 / np.sqrt(t), exercised=t > 4, part="the upper bound")


@claim("weights-small", cites="Lemma 4.1(b)", needs="rate", exercised_where="t > 2H")
def weights_small(run: Any) -> Iterator[Any]:
    """α_t^i ≤ 2H/t and Σ (α_t^i)² ≤ (H+1)²/((2H+1)t), which is below 2H/t."""
    H, t = run.H, visit(run)
    yield at_most(run.rate, 2 * H / t, exercised=t > 2 * H, part="the newest weight")
    # If each visit shrinks the older weights as fast as the bound shrinks, none of them can pass it later.
    yield at_most(1 - run.rate, (t - 1) / t, exercised=t > 2 * H, part="the decay of older weights")
    squares = after_visit(run, "squares", run.rate**2, (1 - run.rate) ** 2)
    yield at_most(squares, (H + 1) ** 2 / ((2 * H + 1) * t), exercised=t > 2 * H, part="the squares")


@claim("weights-total", cites="Lemma 4.1(c)", needs="rate", exercised_where="a cell is visited")
def weights_total(run: Any) -> Any:
    """Σ_{t=i}^{n} α_t^i + (n/H)·α_n^i = 1 + 1/H, summed over i ≤ n with the factors 1/√i.

    A run cannot reach the end of the paper's infinite sum. The second term is its tail.
    """
    t, roots = visit(run), mean_root(run)
    total = after_visit(run, "total weight", roots, 1.0) + t / run.H * roots
    return equal(total / after_visit(run, "factors", 1 / np.sqrt(t), 1.0), 1 + 1 / run.H, exercised=True)


CLAIMS = [weights_sum, weights_roots, weights_small, weights_total]
