"""Section 4: the two ways to split the transition error, equations (8) and (9)."""

from rposat.algebra.kernel import Finding, equal
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.formulas import V, V_ref, V_star, y
from rposat.papers.rpo_sat.proofs.cell import cell, deviation


@proof("error-split-optimal", "(8)", "(P̄−P)V^k = (P̄−P)V* + (P̄−P)(V^k − V*)")
def split_at_optimum(sign: int = 1) -> Finding:
    d = cell()
    return d.proved(d.show(equal(deviation(V[y]), deviation(V_star[y]) + sign * deviation(V[y] - V_star[y]))))


@proof("error-split-reference", "(9)", "(P̄−P)V^k = (P̄−P)V* + (P̄−P)(V^k − V^ref) + (P̄−P)(V^ref − V*)")
def split_at_reference(sign: int = 1) -> Finding:
    d = cell()
    parts = deviation(V_star[y]) + deviation(V[y] - V_ref[y]) + sign * deviation(V_ref[y] - V_star[y])
    return d.proved(d.show(equal(deviation(V[y]), parts)))
