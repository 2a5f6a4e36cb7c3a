"""The cases that every mutant and correct variant is played on."""

from dataclasses import replace

from rposat.papers.rpo_sat.suites.standard import U_MAGNIFIED, U_TRIPLED
from rposat.plugin.cases import Case

# S, A and H differ, so that one put for another shows. With A = 2, several wrong projections are right.
UNEVEN = "random:states=5,actions=3,horizon=4"
CASES = (
    # Q leaves 0 at once. S³AH³ = 192, so line 18 first fires in episode 192.
    Case("small-bonus", "random:states=2,actions=3,horizon=2", 400, options={"bonus_scale": 0.01}),
    # The run that one would write first. Of the first ten seeds, Q leaves 0 soonest with this one.
    Case("paper-bonus", "random:states=2,actions=2,horizon=2,seed=8", 2500),
    Case("classic", UNEVEN, 20, {"episode": 10**6, "policy": "random"}),
    # The parts of u are at their largest. Tripled, they stand clear of the tolerance for float32 too.
    replace(U_TRIPLED, name="early-u"),
    # Where u wins, n is so large that n − 1 for n moves b by a tolerance or less. This magnifies it.
    replace(U_MAGNIFIED, name="magnified-u"),
    Case("late-u", UNEVEN, 20, {"episode": 10**9, "policy": "optimal"}),
    # At the edge of the good event, the inequalities have their best chance against a small bonus.
    Case("edge", UNEVEN, 1, {"episode": 10**11, "counts": "edge"}),
)
