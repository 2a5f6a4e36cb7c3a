"""Playing the cases of a paper's suites."""

from collections.abc import Iterable
from dataclasses import replace
from inspect import signature
from typing import Any

from rposat.agents.agent import Agent
from rposat.claims.claim import Claim
from rposat.errors import InputError, unknown
from rposat.mdp import load_mdp
from rposat.plugin.cases import Case
from rposat.plugin.loaded import LoadedPaper
from rposat.running.result import Result
from rposat.running.run import run

_OPTIONS = [
    name
    for name in signature(run).parameters
    if name[0] != "_" and name not in ("mdp", "episodes", "paper", "snapshot")
]


def play(paper: LoadedPaper, case: Case) -> Result:
    """Play one case of a suite.

    The paper is the first argument so that a worker process loads the paper's file before it unpickles any
    class that the file defines.
    """
    for name in case.options.keys() - _OPTIONS:
        raise InputError(f"In the case {case.name}: {unknown('option', str(name), _OPTIONS)}")
    mdp, options = load_mdp(case.mdp, start=case.start), {"require": "none", **case.options}
    return run(mdp, case.episodes, paper=paper, snapshot=case.snapshot, _advise=case.advise, **options)


def play_for_what_is_owed(paper: LoadedPaper, case: Case) -> Result:
    """Play a case, and drop the claims that its settings void, such as those that need an unscaled bonus."""
    result, claims = play(paper, case), paper.catalogue.claims
    owed = {id: result[id] for id in result if id not in claims or claims[id].is_owed(result.settings)}
    return replace(result, claims=owed, required=tuple(id for id in result.required if id in owed))


def suite_for(
    paper: LoadedPaper,
    agent: Agent,
    spec: str,
    claims: Iterable[Claim | str] | None,
    extra: Iterable[Claim] = (),
    *,
    suite: str = "standard",
    **options: Any,
) -> list[Case]:
    """The cases that judge `agent` on `claims` (by default the spec's) and on the user's `extra` ones.

    `options` go to every run. The user's claims are judged only with the paper's own bonus.
    """
    claims, extra = claims and list(claims), list(extra)
    options |= {"agent": agent, "spec": spec, "claims": claims, "require": None}
    return [
        case.with_options(extra_claims=extra * (case.bonus_scale == 1), **options)
        for case in paper.suite(suite, agent, paper.catalogue.spec(spec))
    ]
