"""Specs: the claims that an agent owes, and those that must be exercised for its run to pass."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rposat.claims.catalogue import CLAIMS, ON_REQUEST, find_claim
from rposat.claims.claim import Claim
from rposat.claims.draws import DRAW_CLAIMS
from rposat.claims.events import FAILURE_EVENTS
from rposat.claims.unclipped import without_clipping
from rposat.errors import InputError, unknown
from rposat.user_code import Reference

LINE_CLAIMS = ("bonus-formula", "q-backup", "v-average", "policy-step", "reference-update")
DATA_CLAIMS = ("counts-update", "q-learns")

Chosen = str | Claim | Iterable[str | Claim] | None


@dataclass(frozen=True)
class Spec:
    """`if_possible` are required too, of any run that could have exercised them.

    `only` is what --claim said, if it was given. `told_to_require` says that `requires` is from --require.
    """

    name: str
    owes: tuple[Claim, ...]
    requires: tuple[str, ...]
    if_possible: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
    told_to_require: bool = False


def _owing(*ids: str) -> tuple[Claim, ...]:
    return tuple(claim for claim in CLAIMS.values() if claim.id in ids)


_EVERY = CLAIMS.keys() - ON_REQUEST
_OPTIMISTIC = ("well-formed", "regret-decomposition", "optimism", "sat-triangle", "q-learns")
_GREEDY = (*_OPTIMISTIC, "v-average", "optimism-optimal")
# The step itself, and every bound whose derivation uses Lemma B.6.
_ON_THE_STEP = {
    "policy-step",
    "omd-inequality",
    "omd-regret",
    "sat-sum",
    "reference-bound",
    "regret-coarse",
    "regret-bound",
}
_REQUIRED = ("sandwich", *LINE_CLAIMS)


def _rpo_sat_without(name: str, waived: set[str], on_data: tuple[str, ...] = ("counts-update",)) -> Spec:
    requires = tuple(id for id in _REQUIRED if id not in waived)
    return Spec(name, _owing(*_EVERY - waived, *on_data), requires, on_data)


def _general(name: str, owes: tuple[str, ...], requires: tuple[str, ...]) -> Spec:
    """It asks for no optional array: without a bonus to report, the sandwich is its lower half."""
    claims = _owing(*owes, *DRAW_CLAIMS, *FAILURE_EVENTS)
    return Spec(
        name, tuple(without_clipping(replace(one, needs=())) for one in claims), requires, ("q-learns",)
    )


SPECS = {
    spec.name: spec
    for spec in (
        _rpo_sat_without("rpo-sat", set()),
        # A bonus of the agent's own choosing could cancel the data, so it owes q-learns too.
        _rpo_sat_without("custom-bonus", {"bonus-formula"}, DATA_CLAIMS),
        _rpo_sat_without("custom-step", _ON_THE_STEP),
        _general("optimistic", (*_OPTIMISTIC, "sandwich"), ("optimism",)),
        _general("value-iteration", (*_GREEDY, "sandwich"), ("optimism", "optimism-optimal")),
        _general("value-iteration-bernstein", _GREEDY, ("optimism", "optimism-optimal")),
    )
}


def select(
    name: str,
    claims: Chosen,
    require: str | Iterable[str] | None,
    extra: Iterable[Claim | str] = (),
    *,
    from_snapshot: bool = False,
) -> Spec:
    """The spec called `name`, narrowed to `claims`, with `require` in place of its own requirements.

    `extra` claims are a user's own. They are checked too, and required unless `require` is given.
    """
    if name not in SPECS:
        raise unknown("spec", str(name), SPECS)
    spec = SPECS[name]
    owed = {claim.id: claim for claim in spec.owes}
    if claims is None:
        chosen = {id: claim for id, claim in owed.items() if from_snapshot or not claim.of_step}
    else:
        found = [owed.get(entry, entry) if isinstance(entry, str) else entry for entry in _entries(claims)]
        chosen = {claim.id: claim for claim in map(find_claim, found)}
    only = None if claims is None else tuple(chosen)
    own = users_claims(extra)
    chosen |= {claim.id: claim for claim in own}
    if not chosen:
        raise InputError("No claim was selected, so there is nothing to check.")
    if require is None:
        # Whatever is selected, a run in which none of it could fail does not pass.
        required = [id for id in spec.requires if id in chosen] or list(chosen)
        required += [claim.id for claim in own if claim.id not in required]
        if_possible = tuple(id for id in spec.if_possible if id in chosen and id not in required)
        return Spec(name, tuple(chosen.values()), tuple(required), if_possible, only)
    told = tuple(str(id) for id in _entries(require) if id != "none")
    chosen |= {id: owed.get(id) or find_claim(id) for id in told if id not in chosen}
    return Spec(name, tuple(chosen.values()), told, only=only, told_to_require=True)


def narrowings(spec: Spec, *, from_snapshot: bool) -> list[str]:
    """A sentence for each way in which `spec` asks less than the one that it was selected from."""
    whole, sentences = select(spec.name, None, None, from_snapshot=from_snapshot), []
    checked = [claim.id for claim in spec.owes]
    if spec.only is not None and any(claim.id not in checked for claim in whole.owes):
        sentences.append(f"This verdict is narrowed by --claim: it covers only {', '.join(checked)}.")
    usual = [id for id in (*whole.requires, *whole.if_possible) if id in checked] or checked
    usual += [id for id in checked if id not in CLAIMS]
    if spec.told_to_require and not set(usual) <= set(spec.requires):
        required = f"only {', '.join(spec.requires)}" if spec.requires else "no claim"
        sentences.append(f"This verdict is narrowed by --require: {required} had to be exercised.")
    return sentences


def users_claims(extra: Claim | str | Iterable[Claim | str]) -> list[Claim]:
    """Each is a claim, or names one as `module:name` or `file.py:name`."""
    return [_users_claim(claim) for claim in ([extra] if isinstance(extra, Claim | str) else extra)]


def _users_claim(claim: object) -> Claim:
    if isinstance(claim, str):
        return replace(_users_claim(Reference.of(claim).load()), named_by=claim)
    if not isinstance(claim, Claim):
        raise InputError(f"A claim is a function under @rposat.claim(...), not {claim!r:.80}.")
    if claim.id in CLAIMS:
        raise InputError(f"{claim.id!r} is the id of a built-in claim. Give yours another.")
    return claim


def _entries(listed: "str | Claim | Iterable[str | Claim]") -> list[str | Claim]:
    """Ids may come as one string or several, each with commas."""
    entries: list[str | Claim] = []
    for entry in [listed] if isinstance(listed, str | Claim) else listed:
        entries += [id.strip() for id in entry.split(",")] if isinstance(entry, str) else [entry]
    return entries
