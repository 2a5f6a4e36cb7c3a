import rposat


@rposat.claim("q-optimism", rests_on_bonus=True, survives_larger_bonus=True, exercised_where="Q > 0")
def q_optimism(run):
    """Q^k ≤ Q^{π^k}."""
    return rposat.at_most(run.q, run.q_pi, exercised=run.q_positive)
