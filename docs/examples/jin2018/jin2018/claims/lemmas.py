"""Lemma 4.2, (4.5) and Lemma 4.3: how far Q^k is from Q*."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jin2018.claims.notation import beta, error_bound, noise, radius, weighted, weighted_noise, weighted_phi
from rposat import at_least, at_most, claim, equal


@claim("error-recursion", cites="Lemma 4.2", exercised_where="a cell has been visited")
def error_recursion(run: Any) -> Any:
    """Q^k − Q* = α_t^0(H − Q*) + Σ α_t^i [φ_i + r_i + V*_{h+1}(x′_i) − Q* + b_i]."""
    due = (run.n == 0) * (run.H - run.q_star) + weighted_phi(run) + weighted_noise(run) + beta(run) / 2
    return equal(run.q - run.q_star, due, exercised=run.n > 0)


@claim(
    "concentration",
    cites="(4.5)",
    failure_event=1.0,  # it may fail with probability p, which is all of δ
    exercised_where="the terms would pass the radius if they all had one sign",
)
def concentration(run: Any) -> Any:
    """|Σ α_t^i [r_i + V*_{h+1}(x′_i) − Q*]| ≤ c√(H³ι/t)."""
    allowed = radius(run, np.maximum(run.n, 1))
    return at_most(
        abs(weighted_noise(run)), allowed, exercised=weighted(run, "size", abs(noise(run))) > allowed
    )


ON_THE_BONUS: dict[str, Any] = {"rests_on_bonus": True, "survives_larger_bonus": True}


@claim(
    "q-optimistic", cites="Lemma 4.3", given=concentration, exercised_where="Q < H − h + 1", **ON_THE_BONUS
)
def q_optimistic(run: Any) -> Any:
    """Q^k ≥ Q* in every cell."""
    return at_least(run.q, run.q_star, exercised=run.q < run.remaining[..., None, None])


@claim(
    "q-error-bound",
    cites="Lemma 4.3",
    given=concentration,
    exercised_where="Q = H would break the bound",
    **ON_THE_BONUS,
)
def q_error_bound(run: Any) -> Iterator[Any]:
    """Q^k − Q* ≤ α_t^0·H + Σ α_t^i φ_i + β_t, and β_t ≤ 4c√(H³ι/t)."""
    yield at_most(run.q - run.q_star, error_bound(run), exercised=error_bound(run) < run.H - run.q_star)
    largest = 4 * run.settings.bonus_scale * radius(run, np.maximum(run.n, 1))
    # No agent enters this part, so it does not count as exercising the claim.
    yield at_most(beta(run), largest, exercised=False, part="β_t")


CLAIMS = [error_recursion, concentration, q_optimistic, q_error_bound]
