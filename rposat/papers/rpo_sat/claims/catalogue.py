"""Every built-in claim, in the order in which results show them."""

from types import ModuleType

from rposat.claims import (
    coarse_regret,
    counting,
    decomposition,
    draws,
    events,
    learning,
    lines,
    omd,
    on_request,
    reference,
    sandwich,
    sat,
    sharp_regret,
    single_steps,
)
from rposat.claims.claim import Claim
from rposat.errors import unknown


def _claims_in(*modules: ModuleType) -> tuple[Claim, ...]:
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, Claim))


FAMILIES = {
    "Algorithm 1 and its identities": _claims_in(lines, decomposition),
    "The episodes, and what is learnt from them": _claims_in(draws, counting, learning),
    "Optimism": _claims_in(sandwich),
    "Failure events": _claims_in(events),
    "Stability at any time": _claims_in(sat),
    "The reference": _claims_in(reference),
    "Mirror descent": _claims_in(omd),
    "The coarse regret bound": _claims_in(coarse_regret),
    "The sharp regret bound": _claims_in(sharp_regret),
    "Single steps, from a snapshot": _claims_in(single_steps),
    "Only on request": _claims_in(on_request),
}
CLAIMS = {claim.id: claim for family in FAMILIES.values() for claim in family}
# The spec rpo-sat does not owe these. Its lines already tie Q to the data, so it needs no q-learns.
ON_REQUEST = {claim.id for claim in _claims_in(on_request, learning)}


def find_claim(claim: "str | Claim") -> Claim:
    if isinstance(claim, Claim):
        return claim
    if claim not in CLAIMS:
        raise unknown("claim", str(claim), CLAIMS)
    return CLAIMS[claim]
