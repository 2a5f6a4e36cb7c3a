"""A paper, as its plug-in declares it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rposat.claims.claim import Claim, Units
from rposat.claims.evidence import Evidence
from rposat.claims.specs import Spec
from rposat.plugin.cases import Suite
from rposat.plugin.mutants import Mutant, Variant
from rposat.plugin.statements import Erratum, Statement
from rposat.trace import Quantity, Settings, Snapshot


@dataclass(frozen=True, kw_only=True, eq=False)
class Paper:
    """All that the harness knows of a paper. Call it PAPER, and name it as `--paper file.py:PAPER`.

    id          what results and `--agent ID/NAME` call it
    title       and `citation`, such as "Jin et al. (2018)". `algorithm` is a short name, by default the title
    caveat      what a reader should know of how the paper was read, such as from which text
    agents      by name: classes, or CompiledAgents. The first is the default
    claims      in a list, or in lists by heading. An id makes it owe a claim that every paper has
    statements  a list, or the path of a TOML table; so is `errata`
    extends     the paper that it inherits from, named as for --paper. An equal id replaces
    units       "costs" or "rewards", for its agents, claims and messages
    quantities  the arrays that its agents report, beyond the policy, q and v
    specs       what its agents owe. The default spec is the one named `id`, or else owes every claim
    suites      lists of cases: "audit", "deep", "standard" (for pytest and the gate) and "mutants"
    proofs      and `mutants`: a list, or "module:NAME" to import one only when it is needed
    witnesses   a folder of witness files, which statements name without .json
    recorded    a JSON file of the verdicts that the audit should come to
    settings    and `snapshot` and `evidence`: subclasses of the harness's own
    extras      see rposat.plugin.extras

    >>> Paper(id="mine", title="My follow-up", extends="jin2018").id
    'mine'
    """

    id: str
    title: str
    citation: str = ""
    algorithm: str = ""
    caveat: str = ""
    agents: Mapping[str, Any] = field(default_factory=dict)
    claims: Sequence[Claim | str] | Mapping[str, Sequence[Claim | str]] = ()
    statements: Sequence[Statement] | Path = ()
    errata: Sequence[Erratum] | Path = ()
    extends: "str | Paper | None" = None
    units: Units | None = None
    quantities: Sequence[Quantity] = ()
    specs: Sequence[Spec] = ()
    suites: Mapping[str, Suite] = field(default_factory=dict)
    proofs: Iterable[Any] | str = ()
    mutants: Iterable[Mutant | Variant] | str = ()
    witnesses: Path | None = None
    recorded: Path | None = None
    settings: type[Settings] | None = None
    snapshot: type[Snapshot] | None = None
    evidence: type[Evidence] | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)
