"""The main job: check the proofs, replay the witnesses, run the suite, and judge every statement."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rposat.agents.registry import REFERENCE, Agent, AnyAgent, find_agent
from rposat.algebra import PROOFS, ProofResult
from rposat.claims.catalogue import CLAIMS, ON_REQUEST
from rposat.claims.events import FAILURE_EVENTS
from rposat.claims.specs import SPECS, select
from rposat.errors import InputError
from rposat.paper.agent_findings import AgentAudit
from rposat.paper.agent_suite import suite_for
from rposat.paper.findings import Audit
from rposat.paper.statements import ERRATA, STATEMENTS, WITNESSES, find_id
from rposat.paper.suite import DEEP, SUITE, Case
from rposat.running.interrupts import Interrupted
from rposat.running.jobs import run_jobs
from rposat.running.judge import Progress
from rposat.running.replay import Replay, replay
from rposat.running.result import Result
from rposat.running.witness import Witness, load_witness


def audit(
    only: Iterable[str] | None = None,
    *,
    agent: AnyAgent | None = None,
    spec: str | None = None,
    lagged: bool = False,
    half_step: bool = False,
    deep: bool = False,
    curves: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Audit the paper, or `only` these statements and claims. By default there is a worker for each core.

    With an `agent`, find what becomes of each statement when it takes the place of RPO-SAT. `spec`,
    `lagged` and `half_step` describe that agent. `curves` keeps what the report plots.
    """
    if agent is not None:
        if deep or only is not None:
            raise InputError("An agent's audit has a suite of its own, which cannot be deep or narrowed.")
        options = {"lagged": lagged, "half_step": half_step, "curves": curves}
        return _audit_agent(find_agent(agent), spec, options, workers, progress)
    if spec is not None or lagged or half_step:
        raise InputError("A spec, lagged and half-step describe an agent, so they need one: --agent.")
    cases: Sequence[Case] = [case.with_options(curves=curves) for case in (DEEP if deep else SUITE)]
    if only is None:
        judged, checked, proofs, witnesses = list(STATEMENTS), list(CLAIMS), list(PROOFS), list(WITNESSES)
    else:
        judged, checked, proofs, witnesses = _evidence_for([only] if isinstance(only, str) else only)
        in_runs = [id for id in checked if id not in ON_REQUEST]
        cases = list(filter(None, (case.narrowed_to(in_runs) for case in cases)))
    proved, replayed, runs = _gather(proofs, witnesses, cases, workers, progress)
    return Audit(_by_name(cases, runs), proved, replayed, tuple(judged), tuple(checked), deep)


def _audit_agent(
    agent: Agent, spec: str | None, options: dict[str, Any], workers: int | None, progress: Progress | None
) -> AgentAudit:
    chosen = select(agent.spec if spec is None else spec, None, None, from_snapshot=True)
    # Every claim is evidence for some statement, whether or not the agent owes it.
    claims = {claim.id: claim for claim in (*SPECS["rpo-sat"].owes, CLAIMS["bonus-ceiling"], *chosen.owes)}
    cases = suite_for(agent, chosen.name, claims.values(), **options)
    if agent.can_restore:
        cases += [case.with_options(agent=agent, spec=chosen.name, **options) for case in _witness_cases()]
    twins = [case.with_options(agent=REFERENCE, curves=False) for case in cases]
    proved, replayed, runs = _gather(
        list(PROOFS), list(WITNESSES), cases + twins, workers, progress, len(cases)
    )
    reference = Audit(_by_name(twins, runs[len(cases) :]), proved, replayed, tuple(STATEMENTS), tuple(claims))
    own = _by_name(cases, runs[: len(cases)])
    return AgentAudit(
        own,
        proved,
        replayed,
        tuple(STATEMENTS),
        tuple(claims),
        agent=agent.name,
        spec=chosen,
        reference=reference,
    )


def _witness_cases() -> Iterator[Case]:
    """The snapshots at which RPO-SAT breaks a step of the paper. Another bonus may not."""
    for name, path in WITNESSES.items():
        witness = load_witness(path)
        if isinstance(witness, Witness) and witness.start:
            options = {"delta": witness.settings.delta, "claims": [witness.claim, *FAILURE_EVENTS]}
            yield Case(f"witness-{name}", witness.mdp, 1, witness.start, options)


def _gather(
    proofs: list[str],
    witnesses: list[str],
    cases: Sequence[Case],
    workers: int | None,
    progress: Progress | None,
    reported: int | None = None,
) -> tuple[dict[str, ProofResult], dict[str, Replay], list[Result]]:
    """On Ctrl-C, it raises Interrupted with those of the first `reported` cases that had ended."""
    jobs: list[Callable[[], Any]] = [partial(_check_proofs, proofs), *cases, partial(_replay, witnesses)]
    ended: dict[int, Any] = {}
    try:
        proved, *runs, replayed = run_jobs(
            jobs, workers=workers if cases else 1, progress=progress, values=ended
        )
    except KeyboardInterrupt:
        finished = {
            case.name: ended[index] for index, case in enumerate(cases[:reported], 1) if index in ended
        }
        raise Interrupted(Audit(finished, ended.get(0, {}), {}, (), tuple(CLAIMS), partial=True)) from None
    return proved, replayed, runs


def _by_name(cases: Sequence[Case], runs: Sequence[Result]) -> dict[str, Result]:
    return {case.name: run for case, run in zip(cases, runs, strict=True)}


def _evidence_for(names: Iterable[str]) -> tuple[list[str], list[str], list[str], list[str]]:
    """The statements, claims, proofs and witnesses that it takes to judge these."""
    ids = list(dict.fromkeys(map(find_id, names)))
    statements = [STATEMENTS[id] for id in ids if id in STATEMENTS]
    named = {*ids, *(id for statement in statements for id in statement.evidence())}
    errata = [erratum for erratum in ERRATA.values() if set(ids) & {*erratum.statements, *erratum.shown_by}]
    witnesses = {name for one in statements for name in one.witnesses} | {
        name for one in errata for name in one.witnesses
    }
    return (
        [statement.id for statement in statements],
        [id for id in CLAIMS if id in named],
        [id for id in PROOFS if id in named],
        [name for name in WITNESSES if name in witnesses],
    )


def _check_proofs(ids: list[str]) -> dict[str, ProofResult]:
    return {id: PROOFS[id].check() for id in ids}


def _replay(names: list[str]) -> dict[str, Replay]:
    return {name: replay(WITNESSES[name]) for name in names}
