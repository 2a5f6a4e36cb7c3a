"""The main job: check the proofs, replay the witnesses, run the suite, and judge every statement."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rposat.agents.agent import Agent
from rposat.algebra.chain import CheckedChains, check_chains
from rposat.algebra.coq import refuse_other_files
from rposat.algebra.proof import ProofResult, shared_findings
from rposat.claims.catalogue import Selection, select
from rposat.claims.claim import Claim
from rposat.errors import InputError
from rposat.files import StrPath, make_folder
from rposat.plugin.assumptions import meets
from rposat.plugin.cases import Case
from rposat.plugin.load import AnyAgent, AnyPaper, find_agent, paper_for
from rposat.plugin.paper import Paper
from rposat.running.cases import config_of, play_for_what_is_owed, suite_for
from rposat.running.compile_ahead import rehearse
from rposat.running.config import checked_flags
from rposat.running.documents import plain
from rposat.running.interrupts import Interrupted
from rposat.running.jobs import run_jobs
from rposat.running.judge import Progress
from rposat.running.replay import Replay, Witness, confirm, load_witness
from rposat.running.result import Result
from rposat.studies.audit.findings import Audit
from rposat.studies.audit.in_coq import checked_in_coq
from rposat.studies.audit.judging import Gathered, judge_agent, judge_paper
from rposat.studies.audit.probabilities import sampled
from rposat.studies.audit.step_dependence import failing_only_by_step
from rposat.studies.lemmas.findings import LemmaSearch
from rposat.trace.settings import Assumes


@dataclass(frozen=True)
class _Scope:
    """The ids of what an audit judges, and of the evidence that it gathers."""

    statements: tuple[str, ...]
    claims: tuple[str, ...]
    proofs: tuple[str, ...]
    witnesses: tuple[str, ...]
    lemmas: tuple[str, ...]


def audit(
    only: Iterable[str] | None = None,
    *,
    paper: AnyPaper = None,
    assumes: Assumes = None,
    agent: AnyAgent | None = None,
    spec: str | None = None,
    lagged: bool = False,
    deep: bool = False,
    curves: bool = False,
    coq: StrPath | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **flags: Any,
) -> Audit:
    """Check a paper's proofs, replay its witnesses and run its suite, then judge each of its statements.

    It returns an `Audit`, whose `statements` maps each id to its verdict and the reason. A follow-up paper is
    audited against the paper that it extends.

    only     the ids of the statements and claims to audit. By default all of them
    agent    find what becomes of each statement when this agent takes the place of the paper's own.
             It is given as in `rposat.run`, and cannot be combined with `only` or `deep`
    deep     play the paper's longer "deep" suite in place of its "audit" suite
    curves   keep what the HTML report plots and what the written erratum prints
    coq      a folder to which to export what is proved. If Coq is installed, it checks the export
    workers  how many processes to use. By default one for each core

    As in `rposat.run`: `paper`, `assumes` and `progress`; and `spec`, `lagged` and `flags`, which need an
    `agent`.

    >>> import rposat
    >>> rposat.audit(["eq-36"], workers=1).statements["eq-36"].verdict
    'refuted'
    """
    paper = paper_for(paper, agent).assuming(assumes)
    if agent is not None and (deep or only is not None):
        raise InputError("An agent's audit has a suite of its own, which cannot be deep or narrowed.")
    flags = checked_flags(paper, flags)
    if agent is None and (spec is not None or lagged or flags):
        raise InputError("A spec, lagged and the paper's flags describe an agent, so they need one: --agent.")
    if coq is not None:  # now, and not after all the runs
        make_folder(Path(coq))
        refuse_other_files(Path(coq))
    scope = _scope(paper, only)
    gather = partial(_gather, paper, scope, curves=curves, coq=coq, workers=workers, progress=progress)
    if agent is None and not paper.all_agents:  # it has only lemmas, so no MDP is played
        return judge_paper(gather([], chained=scope.statements)[0])
    player, suite = find_agent(agent, paper), "deep" if deep else "audit"
    options = {"lagged": lagged, "curves": curves, **flags}
    if agent is not None:
        return _audit_agent(paper, paper, player, spec, "standard", options, gather, workers)
    if paper.base:
        if deep and suite not in paper.suites:
            raise InputError(f"The paper {paper.id} has no deep suite of its own.")
        # A follow-up's agent may be too slow for the audit of the paper that it extends.
        suite = suite if suite in paper.suites else "standard"
        return _audit_agent(paper, paper.base, player, spec, suite, options, gather, workers)
    declared = paper.suite(suite, player, paper.catalogue.spec(player.spec))
    cases = [case.with_options(curves=curves) for case in declared]
    if only is not None:
        cases = list(filter(None, (_narrowed(paper, case, scope.claims) for case in cases)))
    gathered, _ = gather(cases, chained=scope.statements)
    return judge_paper(_with_samples(replace(gathered, deep=deep), cases, workers))


def _audit_agent(
    paper: Paper,
    against: Paper,
    agent: Agent,
    spec: str | None,
    suite: str,
    options: dict[str, Any],
    gather: Callable[..., tuple[Gathered, dict[str, Result]]],
    workers: int | None,
) -> Audit:
    """Audit `agent` and the agent of the paper `against` on the same cases, and compare the two audits."""
    chosen = select(paper.catalogue, agent.spec if spec is None else spec, None, None, from_snapshot=True)
    claims = _evidence_of_any_agent(paper, chosen)
    if against is not paper and suite in paper.suites:
        declared = paper.suite(suite, agent, paper.catalogue.spec(chosen.name))
        if name := next((case.name for case in declared if "agent" in case.options), None):
            raise InputError(f"The case {name} names an agent, but a follow-up's audit plays only its first.")
    cases = suite_for(paper, agent, chosen.name, claims.values(), suite=suite, **options)
    theirs = claims if against is paper else _evidence_of_any_agent(against, None)
    twins = [case.with_options(claims=[*theirs.values()]) for case in cases]
    for case in _witness_cases(against, paper.assumed) if agent.can_restore else ():
        cases.append(case.with_options(agent=agent, spec=chosen.name, **options))
        twins.append(cases[-1])
    as_theirs = {"agent": None, "spec": chosen.name if against is paper else None, "curves": False}
    twins = [case.with_options(**as_theirs) for case in twins]
    chained = [id for id, one in paper.outline.statements.items() if one.chain]
    own, their_runs = gather(cases, twins=[(against, case) for case in twins], chained=chained)
    known = tuple(id for id in own.judged if id in against.outline.statements)
    reference = replace(own, paper=against, runs=their_runs, judged=known, checked=tuple(theirs))
    own = _with_samples(replace(own, checked=tuple(claims)), cases, workers, of_any_agent=True)
    return judge_agent(own, agent.name, chosen, judge_paper(_with_samples(reference, twins, workers)))


def _with_samples(
    gathered: Gathered, cases: Sequence[Case], workers: int | None, *, of_any_agent: bool = False
) -> Gathered:
    """Add the runs that judge each probability, and any twins. Ctrl-C raises Interrupted with the rest."""
    try:
        samples = sampled(gathered, cases, of_any_agent=of_any_agent, workers=workers)
        gathered = replace(gathered, samples=samples)
        return replace(gathered, by_step=failing_only_by_step(gathered, cases, of_any_agent=of_any_agent))
    except KeyboardInterrupt:
        raise Interrupted(judge_paper(replace(gathered, judged=(), partial=True))) from None


def _evidence_of_any_agent(paper: Paper, chosen: Selection | None) -> dict[str, Claim]:
    """Return the paper's default claims and the agent's own. A claim is evidence even if it is not owed."""
    catalogue = paper.catalogue
    usual = catalogue.owed(catalogue.spec(catalogue.default_spec))
    own = {one.id: one for one in chosen.owes} if chosen else {}
    return usual | catalogue.with_premises(usual.values()) | own


def _witness_cases(paper: Paper, assumed: Sequence[str]) -> Iterator[Case]:
    """Make a case of each snapshot at which the paper's own agent breaks a step, to try another agent on."""
    for name, path in paper.all_witnesses.items():
        witness = load_witness(path, paper.as_declared)
        if isinstance(witness, Witness) and witness.snapshot and meets(witness.mdp, assumed):
            claims = [witness.claim, *paper.catalogue.failure_events]
            options = {"delta": witness.settings.delta, "claims": claims}
            yield Case(f"witness-{name}", witness.mdp, 1, witness.start, options)


def _narrowed(paper: Paper, case: Case, claims: Sequence[str]) -> Case | None:
    """Return the case with those of `claims` that apply to it, if any do."""
    catalogue = paper.catalogue
    spec = case.options.get("spec") or find_agent(case.options.get("agent"), paper).spec
    owed = case.options.get("claims") or catalogue.spec(spec).owes or ()
    applying = [
        id
        for id in claims
        if id in owed
        and not (catalogue.claims[id].of_step if case.snapshot is None else catalogue.claims[id].cumulative)
    ]
    events = [id for id in catalogue.failure_events if id in owed]
    return case.with_options(claims=[*applying, *events]) if applying else None


def _gather(
    paper: Paper,
    scope: _Scope,
    cases: Sequence[Case],
    *,
    twins: Sequence[tuple[Paper, Case]] = (),
    chained: Sequence[str] = (),
    curves: bool,
    coq: StrPath | None,
    workers: int | None,
    progress: Progress | None,
) -> tuple[Gathered, dict[str, Result]]:
    """Check the proofs, replay the witnesses and play the cases, in parallel.

    `twins` are the same cases for the agent that is compared against, whose runs are returned apart.
    `chained` are the statements whose chains to check. On Ctrl-C, this raises Interrupted
    with the cases that have finished.
    """
    jobs: list[Callable[[], Any]] = [
        partial(_check_mathematics, paper, scope.proofs, chained, curves, [] if workers == 1 else cases[:1]),
        partial(_replay, paper, scope.witnesses, curves),
        *(partial(play_for_what_is_owed, *one) for one in (*((paper, case) for case in cases), *twins)),
        *(partial(_search, paper, id) for id in scope.lemmas),
    ]
    ended: dict[int, Any] = {}
    try:
        (proved, chains), replayed, *runs = run_jobs(
            jobs, workers=workers if cases or scope.lemmas[1:] else 1, progress=progress, values=ended
        )
    except KeyboardInterrupt:
        finished = {case.name: ended[index] for index, case in enumerate(cases, 2) if index in ended}
        claims = tuple(paper.catalogue.claims)
        so_far = Gathered(paper, finished, ended[0][0] if 0 in ended else {}, {}, (), claims, partial=True)
        raise Interrupted(judge_paper(so_far)) from None
    lemmas = {id: runs.pop() for id in reversed(scope.lemmas)}
    own = {case.name: run for case, run in zip(cases, runs, strict=False)}
    theirs = {case.name: run for (_, case), run in zip(twins, runs[len(cases) :], strict=True)}
    gathered = Gathered(paper, own, proved, replayed, scope.statements, scope.claims, chains=chains)
    gathered = replace(gathered, lemmas={id: lemmas[id] for id in scope.lemmas})
    return gathered if coq is None else checked_in_coq(gathered, Path(coq)), theirs


def _scope(paper: Paper, only: Iterable[str] | None) -> _Scope:
    """Return what it takes to judge the statements and claims that are named, by default all of them."""
    outline, claims = paper.outline, paper.catalogue.claims
    if only is None:
        everything = outline.statements, claims, paper.all_proofs, paper.all_witnesses, paper.all_lemmas
        return _Scope(*map(tuple, everything))
    names = [only] if isinstance(only, str) else only
    ids = dict.fromkeys(outline.find(name, [*claims, *paper.all_lemmas]) for name in names)
    statements = [outline.statements[id] for id in ids if id in outline.statements]
    named = {*ids, *(id for statement in statements for id in outline.evidence(statement.id))}
    errata = [one for one in outline.errata.values() if set(ids) & {*one.statements, *one.shown_by}]
    witnesses = {name for group in (statements, errata) for one in group for name in one.witnesses}
    return _Scope(
        tuple(statement.id for statement in statements),
        tuple(id for id in claims if id in named),
        tuple(id for id in paper.all_proofs if id in named),
        tuple(name for name in paper.all_witnesses if name in witnesses),
        tuple(id for id in paper.all_lemmas if id in named),
    )


def _check_mathematics(
    paper: Paper, ids: Sequence[str], statements: Sequence[str], write_out: bool, played: Sequence[Case]
) -> tuple[dict[str, ProofResult], CheckedChains]:
    """Check the proofs and then the chains, in one process, since they share what sympy and z3 worked out.

    Another worker compiles meanwhile. This one then helps it, with the kernels of the cases in `played`.
    """
    proofs, chains = paper.all_proofs, paper.all_chains if statements else {}
    with paper.located(), shared_findings():
        proved = {id: proofs[id].check() for id in ids}
        chained = check_chains({id: chains[id] for id in statements if id in chains}, write_out=write_out)
    for case in played:
        rehearse(config_of(paper, case))
    return proved, chained


def _search(paper: Paper, id: str) -> LemmaSearch:
    """Search a lemma. The witness is kept as its JSON, since a worker cannot send the lemma's code back."""
    from rposat.studies.lemmas.search import search_lemma  # which brings in Hypothesis

    found = search_lemma(paper.all_lemmas[id], paper=paper.id)
    return replace(found, witness=plain(found.witness))


def _replay(paper: Paper, names: Sequence[str], curves: bool) -> dict[str, Replay]:
    witnesses = {name: load_witness(paper.all_witnesses[name], paper.as_declared) for name in names}
    # A witness that was found before an assumption was added is no evidence if it breaks that assumption.
    return {
        name: confirm(witness, paper, curves=curves)
        for name, witness in witnesses.items()
        if not isinstance(witness, Witness) or meets(witness.mdp, paper.assumed)
    }
