"""A witness is a counterexample: a small JSON file with all that is needed to see a claim fail again."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from rposat.default import DEFAULT_PAPER
from rposat.errors import InputError, unknown
from rposat.files import StrPath, check_format, is_json_with, located, read_json, refuse_unrelated, write_text
from rposat.mdp import MDP, from_document, to_document
from rposat.plugin.load import AnyPaper, stored_paper
from rposat.plugin.loaded import LoadedPaper
from rposat.running.trial import start_of
from rposat.schema import Record, validated
from rposat.trace import Settings, Snapshot, as_seed
from rposat.trace.manifest import stored_settings

FORMAT = 1
Kind = Literal["run", "snapshot", "asymptotic"]


@dataclass(frozen=True)
class Witness:
    """An agent violates `claim` on `mdp` with this seed, from `start` if there is one.

    agent      the name of one that a paper ships. By default the paper's first
    own_agent  in its place, what a user's own agent was called. It is only shown, and never imported
    rewards    that agent maximises rewards
    """

    claim: str
    mdp: MDP
    settings: Settings
    seed: int
    start: Snapshot | None = None
    note: str = ""
    paper: str = DEFAULT_PAPER
    agent: str | None = None
    own_agent: str | None = None
    rewards: bool = False

    @property
    def kind(self) -> Kind:
        return "run" if self.start is None else "snapshot"

    def to_json(self) -> dict[str, Any]:
        arrays = self.start and {name: np.asarray(array).tolist() for name, array in vars(self.start).items()}
        head = {
            "format": FORMAT,
            "kind": self.kind,
            "claim": self.claim,
            "note": self.note,
            "seed": self.seed,
        }
        head |= {
            name: value
            for name in ("paper", "agent", "own_agent", "rewards")
            if (value := getattr(self, name))
        }
        return head | {"settings": asdict(self.settings), "mdp": to_document(self.mdp), "snapshot": arrays}


@dataclass(frozen=True)
class Limit:
    """An asymptotic witness. The file names the limit that sympy checks, and holds no expression."""

    proof: str
    note: str = ""
    kind: Kind = "asymptotic"
    paper: str = DEFAULT_PAPER

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "kind": self.kind,
            "proof": self.proof,
            "note": self.note,
            "paper": self.paper,
        }


class _PlayedFile(Record):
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


class _LimitFile(Record):
    kind: Literal["asymptotic"]
    proof: str
    note: str = ""
    paper: str = DEFAULT_PAPER


def refuse_unless_witness(path: StrPath) -> None:
    refuse_unrelated(path, "a witness", lambda: is_json_with(path, "format", "kind", "note"))


def save_witness(witness: Witness | Limit, path: StrPath) -> None:
    refuse_unless_witness(path)
    members = [
        f' "{key}": {json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)}'
        for key, value in witness.to_json().items()
    ]
    write_text(path, "{\n" + ",\n".join(members) + "\n}\n")


def load_witness(path: StrPath, paper: AnyPaper = None) -> Witness | Limit:
    """`paper` is needed if the witness is for one that is not installed."""
    document = read_json(path)
    with located(str(path)):
        if not (isinstance(document, dict) and {"format", "kind"} <= document.keys()):
            raise InputError("This is not a witness: it must be a JSON object with the keys format and kind.")
        check_format(document.pop("format"), FORMAT)
    if document["kind"] == "asymptotic":
        limit = validated(_LimitFile, document, where=str(path))
        with located(str(path)):
            if limit.proof not in (proofs := stored_paper(limit.paper, paper).proofs):
                raise unknown("proof", limit.proof, proofs)
        return Limit(limit.proof, limit.note, paper=limit.paper)
    stored = validated(_PlayedFile, document, where=str(path))
    with located(str(path)):
        owner = stored_paper(stored.paper, paper)
    settings = stored_settings(owner.settings, stored.settings, str(path))
    with located(str(path)):
        return _witness(owner, stored, settings)


def _witness(paper: LoadedPaper, stored: _PlayedFile, settings: Settings) -> Witness:
    mdp, start = from_document(stored.mdp, where="mdp"), None
    if (stored.kind == "snapshot") != (stored.snapshot is not None):
        raise InputError(
            f"Its kind is {stored.kind}, but it has {'no' if stored.snapshot is None else 'a'} snapshot."
        )
    if stored.snapshot is not None:
        with located("snapshot"):
            start = paper.snapshot.of_arrays(stored.snapshot)
        if start_of(paper, mdp, start).episode >= settings.episodes:
            raise InputError(f"settings.episodes must be above the snapshot's episode, {start.episode}.")
    who = stored.paper, stored.agent, stored.own_agent, stored.rewards
    return Witness(stored.claim, mdp, settings, as_seed(stored.seed), start, stored.note, *who)
