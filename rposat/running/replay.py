"""Save, load and replay witnesses.

A witness is a counterexample: a small JSON file with all that is needed to see a claim fail again. It counts
only if no failure event came first and rounding cannot explain it. Against a probability, it is many runs.
"""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, field, replace
from functools import partial
from math import isfinite
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from rposat.agents.agent import Agent
from rposat.claims.catalogue import Selection, select, users_claims
from rposat.claims.claim import Claim
from rposat.claims.comparison import DOUBLE_PRECISION, NOTICEABLE
from rposat.claims.outcomes import ClaimResult
from rposat.default import DEFAULT_PAPER
from rposat.errors import InputError, unknown
from rposat.files import StrPath, check_format, is_json_with, located, read_json, refuse_unrelated, write_text
from rposat.mdp import MDP, from_document
from rposat.plugin.lemmas import parted
from rposat.plugin.load import AnyAgent, AnyPaper, find_agent, load_paper, maximising, stored_paper
from rposat.plugin.paper import Paper
from rposat.running.chances import Chance, Sample, is_left_to_chance, play_trials, seeds_of_sample
from rposat.running.config import RunConfig, start_of
from rposat.running.documents import Document
from rposat.running.judge import Progress
from rposat.running.lemma_witness import LemmaWitness
from rposat.running.playing import play_without_advice
from rposat.running.rates import Rate, confidence_of
from rposat.running.repeats import MAX_RUNS
from rposat.running.result import ALL_WELL, VIOLATION, Result
from rposat.schema import Record, validated
from rposat.seeding import GlobalDraws
from rposat.stored import stored
from rposat.trace import as_seed
from rposat.trace.stored import stored_settings

FORMAT = 1
Kind = Literal["run", "snapshot", "asymptotic", "rate", "lemma"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Witness(RunConfig):
    """A run that violates the claim with the id `claim`, which is the paper's or one of `own_claims`.

    The run checks the failure events too, since a violation counts only if none of them came first.
    """

    claim: str
    own_claims: tuple[Claim, ...] = ()
    note: str = ""
    spec: Selection = field(init=False)

    def __post_init__(self) -> None:
        if self.snapshot is not None:
            object.__setattr__(self, "snapshot", start_of(self.paper, self.mdp, self.snapshot))
        super().__post_init__()
        catalogue = self.paper.catalogue
        owed = [id for id in catalogue.spec(self.agent.spec).owes or () if id in catalogue.failure_events]
        # A user's agent need not clip its values, so the failure events clip them before they judge.
        events = [replace(catalogue.claims[id], clipped=self.agent.paper is None) for id in owed]
        object.__setattr__(self, "spec", select(catalogue, self.agent.spec, [*events, self.against], "none"))

    @property
    def against(self) -> Claim:
        """The claim that is violated."""
        known = self.paper.catalogue.claims | {one.id: one for one in self.own_claims}
        if self.claim not in known:
            raise InputError(
                f"{unknown('claim', self.claim, known)} Name one of your own with --extra-claim."
            )
        return known[self.claim]

    @property
    def kind(self) -> Kind:
        return "run" if self.snapshot is None else "snapshot"

    @property
    def agent_name(self) -> str:
        """No name, since a replay reports on the witness and not on its agent."""
        return ""

    def to_argv(self, length: Sequence[str] = ()) -> None:
        """Return None, since a witness is repeated from its file and not by `rposat run`."""

    def to_json(self) -> dict[str, Any]:
        """Return what its file holds. What else the run checks follows from the claim."""
        head = {"format": FORMAT, "kind": self.kind, "claim": self.claim, "note": self.note}
        return head | {
            key: value for key, value in super().to_json().items() if key in _PlayedFile.model_fields
        }


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RateWitness(Witness):
    """Independent runs in which `claim`, or one of `other_claims`, fails more often than the paper allows.

    Their seeds derive from `seed`. The file holds no bound, which is always worked out from the paper.
    """

    other_claims: tuple[str, ...] = ()
    runs: int = 1
    confidence: float = confidence_of(1)

    def __post_init__(self) -> None:
        super().__post_init__()
        claims = [self.against, *map(self.paper.catalogue.find, self.other_claims)]
        owed = self.paper.catalogue.owed(self.paper.catalogue.spec(self.agent.spec))
        claims = [owed.get(one.id, one) for one in claims]
        object.__setattr__(self, "spec", select(self.paper.catalogue, self.agent.spec, claims, "none"))

    @property
    def chance(self) -> Chance:
        return Chance.of(self.paper, self.spec.owes)

    @property
    def kind(self) -> Kind:
        return "rate"

    def to_json(self) -> dict[str, Any]:
        sample = {"other_claims": list(self.other_claims), "runs": self.runs, "confidence": self.confidence}
        return super().to_json() | sample


@dataclasses.dataclass(frozen=True)
class Limit:
    """An asymptotic witness. The file names the limit that sympy checks, and holds no expression."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    proof: str
    note: str = ""
    kind: Literal["asymptotic"] = "asymptotic"
    paper: str = DEFAULT_PAPER

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self.kind} | asdict(self)


AnyWitness = Witness | Limit | LemmaWitness


class _PlayedFile(Record):
    """A witness file. `agent` names one of a paper's, and `own_agent` a user's, which is never imported."""

    kind: Literal["run", "snapshot"]
    claim: str
    note: str = ""
    seed: int
    paper: str = DEFAULT_PAPER
    agent: str | None = None
    own_agent: str | None = None
    rewards: bool = False
    settings: dict[str, Any]
    mdp: dict[str, Any]
    snapshot: dict[str, Any] | None = None


class _RateFile(_PlayedFile):
    """A file may ask for a higher confidence than a search's first test has, and never for a lower one."""

    kind: Literal["rate"]  # type: ignore[assignment]
    other_claims: list[str] = []  # noqa: RUF012 (pydantic copies it)
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)]
    confidence: Annotated[float, Field(ge=confidence_of(1), lt=1)]


def refuse_unless_witness(path: StrPath) -> None:
    refuse_unrelated(path, "a witness", lambda: is_json_with(path, "format", "kind", "note"))


def save_witness(witness: AnyWitness, path: StrPath) -> None:
    refuse_unless_witness(path)
    members = [
        f' "{key}": {json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)}'
        for key, value in witness.to_json().items()
    ]
    write_text(path, "{\n" + ",\n".join(members) + "\n}\n")


def load_witness(path: StrPath, paper: AnyPaper = None, **own: Any) -> AnyWitness:
    """Read a witness file. `paper` and `own` are as in `witness_from`."""
    return witness_from(read_json(path), str(path), paper, **own)


def witness_from(
    document: Any,
    where: str,
    paper: AnyPaper,
    agent: AnyAgent | None = None,
    extra_claims: Claim | str | Iterable[Claim | str] = (),
) -> AnyWitness:
    """Return the witness in a parsed file, which is called `where` in errors.

    A file never makes the harness import anything, so a user's own paper, agent or claim must be given.
    """
    with located(where):
        if not (isinstance(document, dict) and {"format", "kind"} <= document.keys()):
            raise InputError("This is not a witness: it must be a JSON object with the keys format and kind.")
        check_format(document.pop("format"), FORMAT)
    if document["kind"] == "asymptotic":
        limit = validated(Limit, document, where=where)
        with located(where):
            if limit.proof not in (proofs := stored_paper(limit.paper, paper).all_proofs):
                raise unknown("proof", limit.proof, proofs)
        return limit
    if document["kind"] == "lemma":
        lemmas, id = parted(extra_claims)[0], document.get("paper")
        if paper is not None:
            lemmas = load_paper(paper).all_lemmas | lemmas
        elif isinstance(id, str) and not lemmas:
            with located(where):
                lemmas = stored_paper(id, None).all_lemmas
        return LemmaWitness.from_json(document, where, lemmas)
    stored = validated(_RateFile if document["kind"] == "rate" else _PlayedFile, document, where=where)
    with located(where):
        owner = stored_paper(stored.paper, paper)
    settings = stored_settings(owner.settings, stored.settings, where)
    own_claims = tuple(users_claims(owner.catalogue, extra_claims))
    with located(where):
        mdp, snapshot, seed = from_document(stored.mdp, where="mdp"), None, as_seed(stored.seed)
        if (stored.kind == "snapshot") != (stored.snapshot is not None):
            raise InputError(
                f"Its kind is {stored.kind}, but it has {'no' if stored.snapshot is None else 'a'} snapshot."
            )
        if stored.snapshot is not None:
            with located("snapshot"):
                snapshot = owner.snapshot.of_arrays(stored.snapshot)
        with GlobalDraws(seed).lent():  # importing the agent's file may draw, or set a seed
            player = _agent_of(owner, stored, agent)
        make: Callable[..., Witness] = Witness
        if isinstance(stored, _RateFile):
            others = tuple(stored.other_claims)
            make = partial(RateWitness, other_claims=others, runs=stored.runs, confidence=stored.confidence)
        return make(
            owner,
            mdp,
            settings,
            player,
            snapshot=snapshot,
            seed=seed,
            claim=stored.claim,
            own_claims=own_claims,
            note=stored.note,
        )


def _agent_of(paper: Paper, stored: _PlayedFile, given: AnyAgent | None) -> Agent:
    if given is not None:
        agent = find_agent(given, paper)
        return maximising(agent) if stored.rewards and not agent.paper else agent
    if stored.own_agent is not None or ":" in (stored.agent or ""):
        name = stored.own_agent or stored.agent
        raise InputError(f"It is for an agent of your own, {name!r:.100}. Name it with --agent.")
    return find_agent(stored.agent, paper)


# A witness of a few hundred bytes can ask for years of work. Any that `falsify` finds is within both limits.
MAX_EPISODES = 10**6
MAX_WORK = 5 * 10**9  # episodes played, times the non-zero transitions of all H steps
_EPISODES_TO_START = 50  # starting a run takes about as long as playing this many


@dataclass(frozen=True)
class Replay(Document):
    """What `rposat.replay` found.

    subject     the id of the claim or proof that the witness is against
    confirmed   whether the violation stands
    arithmetic  how that was decided: "symbolic", "exact", "50 digits" or "float64"
    statement   what the claim says
    as_stated   the witness is of the paper's own agent with an unscaled bonus. No other refutes a statement
    sample      for a rate witness, its runs with their rate and interval
    allowed     it is a single run, and the paper allows the claim to fail in some. So it refutes nothing
    """

    document = "replay"
    recomputed = ("exit_code", "verdict")

    kind: Kind
    subject: str
    confirmed: bool
    arithmetic: str
    detail: str
    note: str
    claim: ClaimResult | None = None
    statement: str = ""
    as_stated: bool = True
    run: Result | None = None  # an audit keeps it, with its curves, for the page
    sample: Sample | None = None
    allowed: bool = False

    @stored
    def exit_code(self) -> int:
        return ALL_WELL if self.confirmed else VIOLATION

    @stored
    def verdict(self) -> str:
        return f"{'Confirmed' if self.confirmed else 'Not confirmed'} (arithmetic: {self.arithmetic})."


def replay(
    witness: AnyWitness | StrPath,
    *,
    paper: AnyPaper = None,
    agent: AnyAgent | None = None,
    extra_claims: Claim | str | Iterable[Claim | str] = (),
    no_limit: bool = False,
    progress: Progress | None = None,
) -> Replay:
    """Check a witness again, and return a `Replay` whose `confirmed` says whether the violation stands.

    A witness is a stored counterexample, such as `rposat.falsify` finds. Opening one never imports a user's
    code, so you must pass in any paper, agent or claim of your own that it is about.

    witness       a witness, its JSON file, or the name of one that comes with the paper
    paper         as in `rposat.run`. It is needed if the witness is for a paper that is not installed
    agent         the agent to play, as in `rposat.run`. By default the one that the witness names
    extra_claims  your own claim or lemma, if the witness is against one
    no_limit      replay it however long that takes. By default a witness is refused if it plays over 10⁶
                  episodes, or if they and its MDP's transitions multiply to over 5·10⁹
    progress      as in `rposat.run`

    >>> import rposat
    >>> replayed = rposat.replay("eq-34")
    >>> replayed.subject, replayed.confirmed
    ('step-34-printed', True)
    """
    is_name = isinstance(witness, str) and not (witness.endswith(".json") or os.path.exists(witness))  # noqa: PTH110 (False for a bad name)
    if is_name:
        if str(witness) not in (shipped := load_paper(paper).all_witnesses):
            raise unknown("witness", str(witness), shipped)
        witness = shipped[str(witness)]
    place = nullcontext() if isinstance(witness, AnyWitness) else located(str(witness))
    if not isinstance(witness, AnyWitness):
        witness = load_witness(witness, paper, agent=agent, extra_claims=extra_claims)
    elif isinstance(witness, Witness) and (paper or agent or extra_claims):
        own = paper or witness.paper, agent or witness.agent, extra_claims or witness.own_claims
        witness = witness_from(witness.to_json(), "The witness", *own)
    elif isinstance(witness, LemmaWitness) and (paper or extra_claims):
        witness = witness_from(witness.to_json(), "The witness", paper, None, extra_claims)
    if isinstance(witness, Witness) and not no_limit:
        with place:
            _refuse_long(witness)
    return confirm(witness, paper, progress=progress)


def confirm(
    witness: AnyWitness,
    paper: AnyPaper = None,
    *,
    curves: bool = False,
    progress: Progress | None = None,
) -> Replay:
    """Replay a loaded witness, however long it is. With `curves`, keep its run for the report.

    Only a `Limit` needs `paper`, and only if that is not installed.
    """
    if isinstance(witness, Limit):
        found = stored_paper(witness.paper, paper).all_proofs[witness.proof].check()
        confirmed = found.outcome == "refuted" and found.witness_kind == "asymptotic"
        detail = f"{found.statement}: {found.outcome}. {found.detail}"
        return Replay(witness.kind, witness.proof, confirmed, "symbolic", detail, witness.note)
    if isinstance(witness, LemmaWitness):
        lemma = witness.lemma
        return Replay("lemma", lemma.id, *witness.checked(), witness.note, statement=lemma.statement)
    claim, snapshots = witness.against, witness.paper.snapshots
    if isinstance(witness, RateWitness):
        trials = play_trials(witness, seeds_of_sample(witness.seed or 0, witness.runs), progress)
        return replay_of_rate(witness, witness.chance.rate(witness, trials, witness.confidence))
    run = play_without_advice(witness, curves=curves, progress=progress)
    result = run[claim.id]
    decided = snapshots.decide(witness, claim, result.first_violation) if snapshots else None
    arithmetic, confirmed, detail = decided or ("float64", *_by_its_margin(witness, claim, result))
    as_stated, allowed = _is_as_stated(witness, claim), is_left_to_chance(witness.paper, claim)
    statement = claim.worded(claim.statement, witness.in_rewards)
    replayed = Replay(
        witness.kind, claim.id, confirmed, arithmetic, detail, witness.note, result, statement, as_stated
    )
    return replace(replayed, run=run if curves else None, allowed=allowed)


def replay_of_rate(witness: RateWitness, rate: Rate) -> Replay:
    """Report on a rate witness whose runs gave this rate."""
    sample, claims = Sample.of(witness, witness.chance, rate), witness.spec.owes
    return Replay(
        witness.kind,
        witness.claim,
        rate.verdict == "contradicted",
        "float64",
        sample.describe(),
        witness.note,
        next((one for one in sample.violated if one.id == witness.claim), None),
        " ".join(one.worded(one.statement, witness.in_rewards) for one in claims),
        all(_is_as_stated(witness, one) for one in claims),
        sample=sample,
    )


def _is_as_stated(witness: Witness, claim: Claim) -> bool:
    meant = witness.paper.agents_meant_by(claim)
    return witness.settings.as_stated and any(witness.agent.play == one.play for one in meant)


def most_runs(config: RunConfig) -> int:
    """Return how many runs like this one a rate witness may have, within the limits of `replay`."""
    return _most_episodes(config.mdp) // max(config.length, _EPISODES_TO_START)


def _most_episodes(mdp: MDP) -> int:
    table = mdp.successors
    return min(MAX_EPISODES, MAX_WORK // (len(table.targets) * mdp.horizon // table.layers))


def _refuse_long(witness: Witness) -> None:
    count, most, unit = witness.length, _most_episodes(witness.mdp), "episodes"
    if isinstance(witness, RateWitness):
        count, most, unit = witness.runs, most_runs(witness), f"runs of {witness.length:,} episodes"
    if count > most:
        raise InputError(
            f"It plays {count:,} {unit}, and the limit for an MDP of its size is {most:,}. "
            "To replay it anyway, give --no-limit, or no_limit=True in Python."
        )


def _by_its_margin(witness: Witness, claim: Claim, result: ClaimResult) -> tuple[bool, str]:
    if (violation := result.first_violation) is None:
        return False, "The claim is not violated."
    if violation.after_failure_event:
        return False, "The claim is violated, but after a failure event, which the paper allows."
    played_so_far = violation.episode - witness.start.episode
    size = witness.mdp.horizon * (played_so_far if claim.cumulative else 1)
    margin = abs(violation.left - violation.right) / (DOUBLE_PRECISION * max(size, abs(violation.right)))
    described = violation.describe().replace("\n", " ")
    if not isfinite(margin):
        return True, f"{described} A side is not finite, which no rounding explains."
    # The usage of an identity is its worst error, in its own tolerances: wider ones for an agent in float32.
    margin = result.usage if result.exact and result.usage and isfinite(result.usage) else margin
    if margin <= NOTICEABLE:
        return False, f"{described} That is within {NOTICEABLE} tolerances, so rounding could decide it."
    return True, f"{described} The margin is {margin:.0e} tolerances, so rounding cannot decide it."
