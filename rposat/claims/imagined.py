"""Evidence of an imagined run, in which the agent loses the same chosen amount in every episode.

One block stands for a whole run of any length. It holds some of the episodes, and its running sums take in
those between them. The agent's values are placed relative to V*, so they need not fit the MDP.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rposat.claims.comparison import Tolerance
from rposat.claims.evidence import Evidence
from rposat.claims.guard import Guard, piece
from rposat.claims.history import History, Ledger
from rposat.trace import Block
from rposat.trace.reported import block_of


class Scenario(NamedTuple):
    """What happens in each episode of an imagined run, in costs.

    loss     what the policy loses against V* at each step, from 0 to 1
    error    V^k − V*, for each step that remains, from −1 to 1
    at_once  if it is a step, all that can be lost from that step on is lost there, and nothing elsewhere
    shift    is added to every cost, the optimal policy's too, so it changes no regret
    varied   the actions, the counts and the agent's other arrays are different, and the regret is not
    """

    loss: float = 0
    error: float = 0
    at_once: int | None = None
    shift: float = 0
    varied: bool = False


class _Forgetful(History):
    """The history of an imagined run, which has only one block."""

    is_first_block = False  # so the guard does not take the time to watch it

    def carry(self, name: str, episodes: int, initial: Callable[[], Any]) -> Any:
        return initial()


class _Imagined(Evidence):
    _scenario: Scenario

    def running_sum(self, name: str, terms: np.ndarray) -> np.ndarray:
        """Sum over the episodes in between as well, by the trapezoid rule."""
        terms = np.asarray(terms, np.float64)
        between = np.zeros(terms.shape)
        between[..., 1:] = (np.diff(self.played) - 1) * (terms[..., 1:] + terms[..., :-1]) / 2
        return np.cumsum(terms + between, axis=-1)

    @piece
    def n(self) -> np.ndarray:
        """Spread each step's k visits over the cells evenly, or with half in a cell that is not played."""
        shares = np.full((self.S, self.A, 1), 1 / (self.S * self.A))
        if self._scenario.varied:
            shares /= 2
            shares[self.states[0, 0] - 1, 0] += 0.5
        return np.full(self.policy.shape, shares * self.k)

    @piece
    def transition_counts(self) -> np.ndarray:
        return self.n[:, :, :, None] * self.transitions

    def _recur(self, *_: Any) -> np.ndarray:
        return np.full(self.policy.shape, self.k / 2 if self._scenario.varied else self.k)

    @piece
    def _policy_values(self) -> tuple[np.ndarray, np.ndarray]:
        v = self.v_star + self._scenario.loss * self.remaining[..., None]
        return np.full(self.policy.shape, v[:, :, None]), np.full(self._state_shape, v)


def imagine(
    kind: type[Evidence], real: History, first: Block, played: np.ndarray, scenario: Scenario, own_model: bool
) -> Evidence:
    """Return the evidence of a run that ends with the last of the episodes `played` [B].

    real       the history of the real run, and `first` its first episode
    own_model  the true costs and Q* show the loss as well. Otherwise they are those of the real MDP
    """
    history, truth = copy(real), copy(real.truth)
    history.__class__, history.truth, history.episode = _Forgetful, truth, real.start.episode
    history.guard, history.ledger = Guard(real.guard.locks), Ledger(truth.support, real.start)
    settings = replace(real.settings, episodes=real.start.episode + int(played[-1]))
    history.settings = settings.offering(np.random.default_rng(0))

    (H, S, A, _), B = truth.cost.shape, len(played)
    remaining = np.arange(H, -1.0, -1)
    losses = np.full(H, scenario.loss, np.float64)
    if scenario.at_once is not None:
        losses = losses * remaining[:H] * (np.arange(H) == scenario.at_once)
    v_star = (0 if own_model else 1) * truth.v_star_padded + scenario.shift * remaining[:, None]
    truth.v_star_padded, truth.v_star = v_star, v_star[:H, :, None]
    if own_model:
        truth.cost = np.full(truth.cost.shape, scenario.shift + losses[:, None, None, None])
        truth.q_star = truth.v_star[:, :, None] + truth.cost - scenario.shift
    else:
        truth.cost = truth.cost + scenario.shift
        truth.q_star = truth.q_star + scenario.shift * remaining[:H, None, None, None]

    state, action = int(np.argmax(truth.mdp.start)), (A - 1 if scenario.varied else 0)
    v = truth.v_star + scenario.error * remaining[:H, None, None]
    episode = {
        "states": state,
        "actions": action,
        "costs": (losses - np.diff(v_star[:, state]))[:, None],
        "policy": np.eye(A)[action, :, None],
        "q": v[:, :, None],
        "v": v,
    }
    arrays = {
        name: np.full(
            (*array.shape[:-1], B), episode.get(name, array / 2 + 0.125 * scenario.varied), array.dtype
        )
        for name, array in first.arrays.items()
    }
    run = _imagined_kind(kind)(history, block_of(arrays, first.single_precision))  # type: ignore[arg-type]
    run._scenario, run.played, run.k = scenario, played, real.start.episode + played
    run.tolerance = Tolerance(S, A, H, played, first.single_precision)
    return run


@cache
def _imagined_kind(kind: type[Evidence]) -> type[_Imagined]:
    """Return the class of imagined evidence, with the pieces that a paper's subclass adds."""
    return type("Imagined", (_Imagined, kind), {})
