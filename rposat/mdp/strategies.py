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
    """MDPs with ties, zero probabilities and unreachable states. Each size is from 1 to 3 by default."""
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
    """One random step into states that keep the agent, at a cost of 0 or 1 a step.

    No MDP spreads V* more widely over successors, which is what strains a bonus. By default S ≤ 16, H ≤ 32.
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
    """Policies [H,S,A] for `mdp`, from uniform to deterministic."""
    return _distributions(mdp.costs.shape)
