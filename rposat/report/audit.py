"""The audit in the terminal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rposat.plugin.statements import Cause
from rposat.report.claims import show_outcomes, show_remarks, show_verdict, show_violations
from rposat.report.console import coloured, say, show_table
from rposat.running.commands import command
from rposat.studies.audit.agent_findings import AgentAudit
from rposat.studies.audit.findings import Audit

INHERITED = {
    "no longer holds": "these held, and fail for the new agent",
    "carries over": "these carry over, as nothing that they rest on has changed",
    "needs a new argument": "these need a new argument, as they rest on something that has changed",
}
READING = (
    "The verdict is computed from proofs, witnesses and runs. The derivation is our reading of the printed "
    "argument."
)


def show_audit(audit: Audit) -> None:
    if isinstance(audit, AgentAudit):
        _show_agent_audit(audit)
        return
    episodes = sum(run.episodes for run in audit.runs.values())
    from_snapshots = sum(run.from_episode > 0 for run in audit.runs.values())
    say(f"Claims, at every one of {episodes:,} episodes in {len(audit.runs)} runs", "bold")
    if from_snapshots:
        say(f"{from_snapshots} of them start from snapshots, which no run need reach.")
    show_outcomes(audit.claims, audit.paper)
    if audit.partial:
        show_failures(audit)
        show_verdict(audit.verdict, audit.exit_code)
        return
    show_failures(audit)
    show_remarks(audit, audit.paper)
    say()
    _show_statements(audit)
    say()
    refuted = [id for id, found in audit.statements.items() if found.verdict == "refuted"]
    if audit.causes:
        _show_causes(audit.causes, refuted)
        say()
    say(f"Statements: {counted(found.verdict for found in audit.statements.values())}.")
    if audit.proofs:
        say(f"Symbolic proofs: {counted(proof.outcome for proof in audit.proofs.values())}.")
    if audit.witnesses:
        replaying = sum(found.confirmed for found in audit.witnesses.values())
        say(f"Witnesses: {replaying} of {len(audit.witnesses)} replay.")
    if audit.unexercised:
        hint = " --deep runs longer." * (not audit.deep and "deep" in audit.paper.declared.suites)
        say(f"Never exercised with S, A, H ≥ 2: {', '.join(audit.unexercised)}.{hint}")
    if audit.statements and audit.paper.words is not None:
        explain = command("explain", (refuted or audit.judged)[0], *audit.paper.words)
        say(f"For the evidence, finding and repair of any of these: {explain}")
    show_verdict(audit.verdict, audit.exit_code)


def _show_causes(causes: Sequence[Cause], refuted: Sequence[str]) -> None:
    say("Refuted as printed, by cause", "bold")
    for number, cause in enumerate(causes, start=1):
        say(f"{number}. {cause.says}", indent=2)
        say(", ".join(cause.statements), indent=5)
    if others := [id for id in refuted if not any(id in cause.statements for cause in causes)]:
        say(f"With no cause given: {', '.join(others)}", indent=2)


def _show_agent_audit(audit: AgentAudit) -> None:
    episodes = sum(run.episodes for run in audit.runs.values())
    say(f"{audit.agent}, spec {audit.spec.name}: {episodes:,} episodes in {len(audit.runs)} runs", "bold")
    show_outcomes(audit.claims, audit.paper)
    show_failures(audit)
    found, theirs = audit.statements, audit.reference.paper.algorithm
    if audit.is_of_a_follow_up:
        _show_follow_up(audit)
    changed = [
        (id, coloured(was), coloured(found[id].verdict), found[id].because)
        for id, was in audit.changed.items()
    ]
    gone = [(id, one.because) for id, one in found.items() if not one.applies]
    for title, headers, rows in (
        (
            "Statements whose verdict changed",
            ("Statement", f"For {theirs}", "For this agent", "Why"),
            changed,
        ),
        ("Statements that no longer apply", ("Statement", "Why"), gone),
    ):
        say()
        say(f"{title}: {len(rows) or 'none'}", "bold")
        if rows:
            show_table(headers, [rows])
    kept = [id for id, one in found.items() if one.applies and id not in audit.changed]
    same = [
        found[id].verdict for id in kept if not audit.is_of_a_follow_up or id in audit.paper.outline.inherited
    ]
    say()
    say(f"The same as for {theirs} on this suite: {counted(same) or 'none'}.")
    catalogue = audit.paper.catalogue
    broken = {id for id in catalogue.lines if id in audit.claims and audit.claims[id].fails}
    if departures := [name for name, spec in catalogue.specs.items() if broken & set(spec.waives)]:
        say(f"If the agent is meant to differ there, say so with --spec {','.join(departures)}.")
    show_verdict(audit.verdict, audit.exit_code)


def _show_follow_up(audit: AgentAudit) -> None:
    base, fates = audit.reference.paper, audit.inheritance
    own = [
        (id, fate, coloured(audit.statements[id].verdict), audit.statements[id].because)
        for id, fate in fates.items()
        if fate in ("replaced", "new")
    ]
    if own:
        say()
        say(f"The statements of {audit.paper.id} itself", "bold")
        show_table(("Statement", "It is", "Verdict", "Why"), [own])
    for fate, meaning in INHERITED.items():
        ids = [id for id in fates if fates[id] == fate]
        say()
        say(f"From {base.id}, {meaning}: {len(ids) or 'none'}", "bold")
        if ids:
            say(", ".join(ids), indent=2)
    say()
    say("Regret on the same cases and seeds", "bold")
    rows = [
        (name, f"{audit.runs[name].episodes:,}", *(f"{one:,.1f}" for one in pair))
        for name, pair in audit.regrets.items()
    ]
    show_table(("Case", ">Episodes", f">{audit.agent}", f">{base.default_agent.name}"), [rows])


def show_failures(audit: Audit) -> None:
    show_violations(
        (claim for claim in audit.claims.values() if claim.fails), audit.paper, audit.paper.in_rewards
    )


def counted(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def _show_statements(audit: Audit) -> None:
    rows = [
        (
            id,
            coloured(found.verdict),
            coloured(found.derivation),
            "yes" * bool(found.rests_on_gaps),
            audit.paper.outline.statements[id].says,
        )
        for id, found in audit.statements.items()
    ]
    show_table(("Statement", "Verdict", "Derivation", "On gaps", "…It says"), [rows])
    say()
    say(f"{READING} {audit.paper.declared.caveat}".rstrip(), "dim")
