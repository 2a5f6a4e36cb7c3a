"""RPO-SAT's rivals, as players.

Each computes Q^k from the episodes before k whatever `settings.lagged` says, so check it as lagged.
None reads `settings.half_step`.
"""

from functools import partial

from rposat.agents.empirical import pool_is_full
from rposat.agents.loop import CompiledAgent
from rposat.papers.rpo_sat.agents import ucbvi
from rposat.papers.rpo_sat.agents.policy_optimisation import (
    learn_oppo,
    learn_pomd,
    oppo,
    pomd,
    see_cost_table,
    uniform,
)

_rival = partial(CompiledAgent, is_full=pool_is_full, lagged=True, restores=True)

BASELINES = {
    "pomd": _rival(pomd, learn_pomd),
    "oppo": _rival(oppo, learn_oppo, reveal=see_cost_table),
    "ucbvi": _rival(partial(ucbvi.Planner.of, bernstein=False), ucbvi.learn, ucbvi.plan),
    "ucbvi-bernstein": _rival(partial(ucbvi.Planner.of, bernstein=True), ucbvi.learn, ucbvi.plan),
    "uniform": _rival(uniform, learn_pomd),
}
