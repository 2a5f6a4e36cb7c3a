"""The paper's claims, in the order in which results show them, and its specs."""

from dataclasses import replace
from types import ModuleType

from rposat.claims import draws, learning
from rposat.claims.claim import Claim
from rposat.claims.common import OPTIMISTIC, VALUE_ITERATION, cited
from rposat.claims.specs import Spec
from rposat.papers.rpo_sat.claims import (
    chain_events,
    coarse_regret,
    counting,
    decomposition,
    events,
    lines,
    omd,
    on_request,
    reference,
    sandwich,
    sat,
    sharp_regret,
    single_steps,
)
from rposat.papers.rpo_sat.claims.constants import REPAIRED


def _claims_in(*modules: ModuleType) -> tuple[Claim, ...]:
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, Claim))


FAMILIES = {
    "Algorithm 1 and its identities": _claims_in(lines, decomposition),
    "The episodes, and what is learnt from them": (
        *(cited(one, "Line 3") for one in _claims_in(draws)),
        *_claims_in(counting),
        replace(learning.q_learns, cites="Section 2"),
    ),
    "Optimism": _claims_in(sandwich),
    "Failure events": _claims_in(events),
    "Stability at any time": _claims_in(sat),
    "The reference": _claims_in(reference),
    "Mirror descent": _claims_in(omd),
    "The coarse regret bound": _claims_in(coarse_regret),
    "The sharp regret bound": _claims_in(sharp_regret),
    "Single steps, from a snapshot": _claims_in(single_steps),
    "Events that only rpo-sat-repaired owes": _claims_in(chain_events),
    "Only on request": tuple(replace(one, on_request=True) for one in _claims_in(on_request)),
}
INVARIANTS = {
    name: [claim.id for claim in _claims_in(*modules)]
    for name, modules in {
        "Optimism sandwich": [sandwich],
        "Failure events do not occur": [events, chain_events],
        "Stability at any time (SAT)": [sat],
        "Reference values are accurate": [reference],
        "Mirror descent": [omd],
    }.items()
}
_RULES = ("sandwich", "bonus-formula", "q-backup", "v-average", "policy-step", "reference-update")
# Each is a line of Algorithm 1, and every bound whose derivation uses it.
_ON_THE_STEP = (
    *("policy-step", "omd-inequality", "omd-regret"),
    *("sat-sum", "reference-bound", "regret-coarse", "regret-bound"),
)
_ON_THE_REFERENCE = (
    *("reference-update", "reference-mean", "reference-bound", "reference-bound-printed"),
    *("bonus-pointwise", "bonus-sum", "instability-sum", "regret-bound"),
)
_OF_ANY_OPTIMIST = ("regret-decomposition", "sat-triangle", *events.FAILURE_EVENTS)
_GREEDY = (*VALUE_ITERATION.adds, *_OF_ANY_OPTIMIST)

SPECS = (
    # Its lines already tie Q to the data, so it needs no q-learns.
    Spec("rpo-sat", requires=_RULES, if_possible=("counts-update",)),
    # The claims also take S^{7/4} in term (iv) under this name: see Constants.
    Spec(REPAIRED, adds=[one.id for one in _claims_in(chain_events)], agents=(REPAIRED,)),
    # A bonus of the agent's own choosing could cancel the data, so it owes q-learns too.
    Spec(
        "custom-bonus",
        waives=("bonus-formula",),
        adds=("q-learns",),
        if_possible=("q-learns",),
        agents=("rpo-sat-classic",),
    ),
    Spec("custom-step", waives=_ON_THE_STEP, agents=("rpo-sat-kl", "rpo-sat-fixed-step")),
    Spec("custom-reference", waives=_ON_THE_REFERENCE),
    # Without a bonus to report, the sandwich is its lower half.
    replace(OPTIMISTIC, adds=(*_OF_ANY_OPTIMIST, "sandwich"), agents=("pomd", "oppo", "uniform")),
    replace(VALUE_ITERATION, adds=(*_GREEDY, "sandwich"), agents=("ucbvi",)),
    replace(VALUE_ITERATION, name="value-iteration-bernstein", adds=_GREEDY, agents=("ucbvi-bernstein",)),
)
