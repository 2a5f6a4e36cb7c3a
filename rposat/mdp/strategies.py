"""Hypothesis strategies for MDPs and policies. Every value is valid by construction, and shrinks well."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rposat.mdp.model import MDP

# Round values make ties, certain costs and zero probabilities common.
_UNIT = st.sampled_from([1.0, 0.5, 0.0]) | st.integers(0, 100).map(lambda percent: percent / 100)


def _distributions(shape: tuple[int, ...]) -> st.SearchStrategy[np.ndarray]:
    def normalised(weights: np.ndarray) -> np.ndarray:
        weights[..., 0] += weights.sum(axis=-1) == 0
        return weights / weights.sum(axis=-1, keepdims=True)

    return arrays(np.float64, shape, elements=_UNIT).map(normalised)


@st.composite
def mdps(
    draw: st.DrawFn,
    states: st.SearchStrategy[int] | None = None,
    actions: st.SearchStrategy[int] | None = None,
    horizon: st.SearchStrategy[int] | None = None,
) -> MDP:
    """Return a strategy for small MDPs, in which ties, zero probabilities and unreachable states are common.

    states, actions, horizon  strategies for S, A and H. By default each is from 1 to 3

    >>> import rposat
    >>> from hypothesis import given, settings
    >>> @settings(max_examples=10)
    ... @given(rposat.strategies.mdps())
    ... def test_the_optimal_cost_is_not_negative(mdp):
    ...     assert rposat.solve(mdp).optimal_cost >= 0
    >>> test_the_optimal_cost_is_not_negative()
    """
    S, A, H = (draw(st.integers(1, 3) if size is None else size) for size in (states, actions, horizon))
    cells = (H, S, A) if draw(st.booleans()) else (S, A)
    return MDP.from_arrays(
        draw(_distributions((*cells, S))),
        draw(arrays(np.float64, cells, elements=_UNIT)),
        horizon=H,
        start=draw(st.just(0) | _distributions((S,))),
        noise=draw(st.sampled_from(["bernoulli", "none"])),
    )


@st.composite
def fans(
    draw: st.DrawFn,
    states: st.SearchStrategy[int] | None = None,
    horizon: st.SearchStrategy[int] | None = None,
) -> MDP:
    """Return a strategy for MDPs whose first step leads at random to a state that the agent never leaves.

    There is one action, and each state costs 0 or 1 a step. No MDP spreads V* more widely over the next
    states, so these are the hardest test of whether a bonus is large enough.

    states   a strategy for S, which must be at least 2. By default from 2 to 16
    horizon  a strategy for H. By default from 2 to 32

    >>> import rposat
    >>> from hypothesis import find
    >>> mdp = find(rposat.strategies.fans(), lambda mdp: True)  # the simplest one
    >>> rposat.solve(mdp).v[1].tolist()  # one step remains, in a free state or a costly one
    [0.0, 1.0]
    """
    S, H = (
        draw(st.integers(2, 16) if states is None else states),
        draw(st.integers(2, 32) if horizon is None else horizon),
    )
    dear = np.arange(S) >= S - draw(st.just(S // 2) | st.integers(1, S - 1))
    weights = np.where(dear, draw(st.sampled_from([1, 1e-1, 1e-3, 1e-6])), 1.0)
    transitions = np.tile(np.eye(S)[:, None], (H, 1, 1, 1))
    transitions[0, 0, 0] = weights / weights.sum()
    return MDP.from_arrays(transitions, dear[:, None] * 1.0, horizon=H)


def policies(mdp: MDP) -> st.SearchStrategy[np.ndarray]:
    """Return a strategy for policies [H,S,A], which range from uniform to deterministic.

    mdp  the MDP whose sizes the policies have

    >>> import rposat
    >>> from hypothesis import find
    >>> policies = rposat.strategies.policies(rposat.load_mdp("bandit"))
    >>> find(policies, lambda policy: True).tolist()  # the simplest one
    [[[0.5, 0.5]]]
    """
    return _distributions(mdp.costs.shape)
