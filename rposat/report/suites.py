"""The views of a gate, a sweep and the mutants, which each judge many runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import isfinite
from statistics import fmean

from rposat.files import StrPath, read_text, refuse_unrelated
from rposat.plugin.paper import Paper
from rposat.report.blocks import (
    GAP,
    Block,
    Cell,
    Details,
    Entries,
    Finding,
    Findings,
    Heading,
    Paragraph,
    Table,
    Verdict,
)
from rposat.report.manuscript import as_markdown
from rposat.report.wording import described, slug, with_scripts
from rposat.running.config import command
from rposat.running.result import ALL_WELL
from rposat.studies.mutation import WRONG, CaseSummary, Catch, MutantResult, Mutation, VariantResult
from rposat.studies.suites.baseline import Measured, figure_text
from rposat.studies.suites.gate_result import REMARKS, Change, Gate, by_weight
from rposat.studies.suites.suite_file import is_supplied
from rposat.studies.suites.sweep_result import Job, Sweep

_SUMMARY = "rposat gate"
_MOST_ROWS, _MOST_FINDINGS, _MOST_NOTICES = 60, 10, 30


def gate_view(gate: Gate) -> Iterator[Block]:
    yield Heading(0, f"{gate.suite}, against {gate.baseline}")
    # In a first baseline every case is new, which the table has said.
    changes = [one for one in by_weight(gate.changes) if gate.had_baseline or one.kind != "new-case"]
    if changes:
        order = {name: place for place, name in enumerate(dict.fromkeys(one.case for one in changes))}
        yield Heading(1, "What moved", "changes", silent=True)
        yield _changes(gate, sorted(changes, key=lambda one: order[one.case]))
    if gate.cases:
        yield Heading(1, "Cases", "cases", silent=True)
        yield _cases(gate)
    yield from _as_paragraphs(_gate_notices(gate))
    if gate.advice:
        yield from (GAP, *map(Paragraph, gate.advice))
    yield from (GAP, Verdict(gate.verdict, gate.exit_code))


def gate_summary(gate: Gate) -> str:
    """Return the gate's view in Markdown, with what fails first, for a pull request or a CI job's page."""
    outcome = "passed" if gate.exit_code == ALL_WELL else "did not pass"
    blocks: list[Block] = [Heading(1, f"{_SUMMARY}: {outcome}"), Verdict(gate.verdict, gate.exit_code)]
    for title, fails in (("What fails", True), ("What else moved", False)):
        if changes := [change for change in by_weight(gate.changes) if change.fails == fails]:
            blocks += [Heading(2, title), _changes(gate, changes)]
    blocks += map(Paragraph, gate.advice)
    if notices := _gate_notices(gate):
        blocks += [Heading(2, "Notices"), Entries(notices, verbatim=True)]
    if gate.cases:
        blocks += [Heading(2, "Cases"), _cases(gate)]
    return as_markdown(blocks)


def refuse_unless_summary(path: StrPath) -> None:
    refuse_unrelated(path, "a summary of the gate", lambda: read_text(path).startswith(f"## {_SUMMARY}"))


def _cases(gate: Gate) -> Table:
    changes = gate.changes_by_case

    def row(name: str, case: Measured) -> list[str | Cell]:
        run, outcomes = case.runs[0], Counter(claim.outcome for claim in case.claims.values())
        against = {one.subject for one in changes[name] if one.fails}
        failing = [id for id in against & case.claims.keys() if case.claims[id].outcome == "violated"]
        idle, tolerated = outcomes["vacuous"] + outcomes["skipped"], outcomes["violated"] - len(failing)
        counts = len(case.runs), outcomes["held"], idle, tolerated, len(failing)
        status = "✕ failed" if against else "✓ plays as before" if case.identical else "✓ passed"
        note = f"{status} · {run.agent} on {run.mdp} · {described(run)}"
        return [Cell(name, note=note), *map(str, counts), _figure(case.regret), _figure(case.baseline_regret)]

    headers = ("Case", ">Runs", ">Held", ">Not exercised", ">Tolerated", ">Violated", ">Regret", ">Baseline")
    return Table(headers, [[row(name, case) for name, case in gate.cases.items()]])


def _changes(gate: Gate, changes: Iterable[Change]) -> Findings:
    def finding(change: Change) -> Finding:
        if change.fails:
            tone = "unexercised" if change.kind == "unexercised" else "violated"
            return Finding(change.case, change.kind, change.message, tone)
        if change.kind in ("improved", "unclear"):
            tone = "better" if change.kind == "improved" else "undecided"
            return Finding(change.case, change.kind, change.message, tone)
        lead = "Accepted:" if gate.updated and change.kind not in REMARKS else "Note:"
        return Finding(change.case, change.kind, change.message, lead=lead)

    return Findings(list(map(finding, changes)))


def _gate_notices(gate: Gate) -> list[str]:
    """Return the runs' notices, but not that rposat's own cases scale the bonus, which they are meant to."""
    return _distinct_notices(
        (name, [one for one in run.notices if not (is_supplied(name) and one in run.outside_premises)])
        for name, case in gate.cases.items()
        for run in case.runs
    )


def sweep_view(sweep: Sweep) -> Iterator[Block]:
    # A sweep that is read back does not know how it was run.
    earlier = "" if sweep.reused is None else f", {sweep.reused:,} of them finished earlier"
    yield Heading(0, f"{sweep.grid}: {len(sweep.jobs):,} in the grid{earlier}")
    yield Heading(1, "Jobs, over their seeds", "jobs", silent=True)
    rows = [_series_row(name, jobs) for name, jobs in sweep.series.items()]
    yield Table(("Jobs", "Outcomes", ">Mean regret"), [rows], most=_MOST_ROWS)
    finished = ((job.name, job.result.notices) for job in sweep.jobs if job.result is not None)
    yield from _as_paragraphs(_distinct_notices(finished))
    if findings := list(_sweep_findings(sweep)):
        yield Heading(1, "Findings", "findings", silent=True)
        yield Findings(findings, most=_MOST_FINDINGS)
    if sweep.partial and sweep.folder:
        yield from (
            GAP,
            Paragraph(f"Finished jobs are kept in {sweep.folder}. The same command runs the rest."),
        )
    yield from (GAP, Verdict(sweep.verdict, sweep.exit_code))


def _series_row(name: str, jobs: list[Job]) -> tuple[str | Cell, ...]:
    counts = Counter(job.status for job in jobs)
    worst = next((one for one in ("failed", "violated", "inconclusive", "waiting") if counts[one]), "passed")
    statuses = Cell(", ".join(f"{count} {status}" for status, count in counts.items()), worst)
    regrets = [job.result.regret for job in jobs if job.result is not None]
    return name, statuses, _figure(fmean(regrets) if regrets else None)


def _sweep_findings(sweep: Sweep) -> Iterator[Finding]:
    """Yield each distinct error or verdict once, the gravest first, with the first job that gave it."""
    by_text = defaultdict(list)
    for status in ("failed", "violated", "inconclusive"):
        for job in sweep.jobs:
            if job.status == status:
                by_text[str(job.error) if job.result is None else job.result.verdict].append(job)
    for text, (first, *others) in by_text.items():
        command, advice, run = "", "", first.result
        if run is not None:
            command = run.command or "" if first.status == "violated" else ""
            next_run = run.next_command and f"Run this next: {run.next_command}"
            advice = " ".join(filter(None, [run.next_step, next_run]))
        subject = _and_more(first.name, len(others))
        yield Finding(subject, first.status, text, first.status, command=command, note=advice)


def _distinct_notices(runs: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """Word each distinct notice once, with the first of the named runs that gave it.

    A run lists its MDP's notices first, so they come first here too.
    """
    names: dict[str, dict[str, None]] = defaultdict(dict)
    placed = [(place, name, notice) for name, notices in runs for place, notice in enumerate(notices)]
    for _, name, notice in sorted(placed, key=lambda one: one[0]):
        names[notice][name] = None
    lines = [
        f"Notice for {_and_more(first, len(rest))}: {notice}" for notice, (first, *rest) in names.items()
    ]
    if len(lines) > _MOST_NOTICES:
        return [
            *lines[:_MOST_NOTICES],
            f"There are {len(lines) - _MOST_NOTICES:,} more notices in results.json.",
        ]
    return lines


def _as_paragraphs(notices: Sequence[str]) -> list[Block]:
    return [GAP, *(Paragraph(notice, tone="notice") for notice in notices)] if notices else []


def _and_more(first: str, others: int) -> str:
    return f"{first}, and {others:,} more" if others else first


def _figure(value: float | None) -> str:
    return figure_text(value) if value is not None and isfinite(value) else "-"


_MEANINGS = {
    "first": "the claim of its own line fails before any other, in every case that catches it",
    "tied": "that claim fails first, with others in the same episode, none of them another line's",
    "spread": "that claim fails first, on a NaN, and the lines that read it fail in the same episode",
    "indirect": "no claim recomputes its line, and it shows first in a line that depends on it",
    "elsewhere": "another claim fails earlier, or another line's as early",
    "survived": "no claim fails",
}
_MOST_UNFOLDED = 5


def mutation_view(mutation: Mutation, paper: Paper, in_full: bool = False) -> Iterator[Block]:
    """Show every mutant and variant in a table. Whatever went wrong is shown in full, asked or not."""
    mutants, variants = mutation.mutants.values(), mutation.variants.values()
    yield Heading(1, "Cases", "cases")
    rows = [_case_row(name, case) for name, case in mutation.cases.items()]
    yield Table(("Case", "MDP", ">From a snapshot at", ">Episodes", ">Bonus scale"), [rows])
    if mutants:
        yield Heading(1, "Mutants", "mutants")
        headers = (">Line", "Mutant", "Outcome", "Caught by", "Case", ">Episode", "Inequalities")
        yield Table(headers, [list(map(_mutant_row, mutants))])
    if variants:
        yield Heading(1, "Correct variants", "variants")
        yield Table(("Variant", "Outcome", "What it does"), [list(map(_variant_row, variants))])
    details = [
        _catches(one, one.catches, one.first, unfolded=one.outcome in WRONG or len(mutants) <= _MOST_UNFOLDED)
        for one in mutants
        if in_full or one.outcome in WRONG
    ]
    details += [_catches(one, one.alarms, one.alarms[0], unfolded=True) for one in variants if one.alarms]
    if details:
        yield Heading(1, "Values and commands", "values", silent=True)
        yield from details
    if mutants:
        yield from _counts(mutation.counts)
    if mutants and not in_full:
        again = command("mutants", next(iter(mutation.mutants)), *paper.words or ())
        yield Paragraph("For every claim that catches one of them:", command=again)
    yield from (GAP, Verdict(mutation.verdict, mutation.exit_code))


def _case_row(name: str, case: CaseSummary) -> tuple[str, ...]:
    episode = case.snapshot.get("episode", 0) if case.snapshot else "-"
    start = f"{episode:,}" if isinstance(episode, int | float) else str(episode)
    return name, case.mdp, start, f"{case.episodes:,}", f"{case.bonus_scale:g}"


def _mutant_row(one: MutantResult) -> tuple[str | Cell, ...]:
    first, ids = one.first, one.inequalities
    return (
        str(one.line or "-"),
        Cell(one.name, note=with_scripts(one.change)),
        _outcome(one.outcome),
        *((first.claim, first.case, f"{first.violation.episode:,}") if first else ("-", "-", "-")),
        Cell(f"{ids[0]} +{len(ids) - 1}", note=", ".join(ids[1:])) if ids[1:] else ids[0] if ids else "-",
    )


def _variant_row(one: VariantResult) -> tuple[str | Cell, ...]:
    does = f"Not exercised: {', '.join(one.unexercised)}." if one.outcome == "unexercised" else one.change
    return Cell(one.name, id=f"variants-{slug(one.name)}"), _outcome(one.outcome), does


def _outcome(word: str) -> Cell:
    return Cell(word, "violated" if word in WRONG else "vacuous" if word == "unexercised" else "held")


def _catches(
    one: MutantResult | VariantResult, catches: Sequence[Catch], first: Catch | None, *, unfolded: bool
) -> Details:
    blocks: list[Block] = [Paragraph(f"To run it on any MDP, give --agent {one.agent}", indent=2)]
    if first is not None:
        found = first.violation
        blocks.append(
            Paragraph(f"{first.claim}, in {first.case}. {found.describe(with_command=False)}", indent=2)
        )
        if found.command:
            blocks.append(Paragraph("Repeat it with:", command=found.command, indent=2))
        rows = [
            (case, f"{episode:,}", ", ".join(catch.claim for catch in together))
            for (case, episode), together in groupby(
                catches, lambda catch: (catch.case, catch.violation.episode)
            )
        ]
        blocks += [GAP, Table(("Case", ">Episode", "Claims that first fail there"), [rows])]
    group = "mutants" if isinstance(one, MutantResult) else "alarms"
    return Details(f"{one.name}: {one.change}", blocks, f"{group}-{slug(one.name)}", unfolded)


def _counts(counts: dict[str, int]) -> Iterator[Block]:
    total = counts["mutants"]
    yield Heading(1, "In all", "counts", silent=True)
    yield Paragraph(f"Caught: {total - counts['survived']} of {total}.", tone="strong")
    for outcome, meaning in _MEANINGS.items():
        if counts[outcome]:
            yield Paragraph(f"{counts[outcome]} {outcome}: {meaning}.", indent=2)
    alone = f"Caught by the paper's inequalities alone: {counts['by_inequalities']} of {total}."
    yield Paragraph(alone, tone="strong")
    yield Paragraph(
        f"{counts['by_inequalities_in_a_plain_run']} in the run from episode 1 with the paper's bonus. "
        "Exact claims and printed claims that are known to be false do not count, nor does a claim that "
        "rests on the bonus where that is scaled.",
        indent=2,
    )
