"""Mutants and correct variants in the terminal."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.text import Text

from rposat.report.claims import show_verdict
from rposat.report.console import say, show_table
from rposat.running.commands import command
from rposat.studies.mutation_result import Catch, MutantResult, Mutation, VariantResult

MEANINGS = {
    "first": "the claim of its own line fails before any other, in every case that catches it",
    "tied": "that claim fails first, with others in the same episode, none of them another line's",
    "spread": "that claim fails first, on a NaN, and the lines that read it fail in the same episode",
    "indirect": "no claim recomputes its line, and it shows first in a line that depends on it",
    "elsewhere": "another claim fails earlier, or another line's as early",
    "survived": "no claim fails",
}
_WRONG = ("elsewhere", "survived", "alarm")


def show_mutation(mutation: Mutation, *, in_full: bool = False, flags: Sequence[str] = ()) -> None:
    """Whatever went wrong is shown in full, asked or not. `flags` name the paper in a command."""
    say("Cases", "bold")
    _show_cases(mutation)
    if mutation.mutants:
        say()
        say("Mutants", "bold")
        _show_mutants(mutation.mutants.values())
    if mutation.variants:
        say()
        say("Correct variants", "bold")
        _show_variants(mutation.variants.values())
    for mutant in mutation.mutants.values():
        if in_full or mutant.outcome in _WRONG:
            _show_catches(mutant, mutant.catches, mutant.first)
    for variant in mutation.variants.values():
        if variant.alarms:
            _show_catches(variant, variant.alarms, variant.alarms[0])
    if mutation.mutants:
        _show_counts(mutation.counts)
    if mutation.mutants and not in_full:
        again = command("mutants", next(iter(mutation.mutants)), *flags)
        say(f"For every claim that catches one of them: {again}")
    show_verdict(mutation.verdict, mutation.exit_code)


def _show_cases(mutation: Mutation) -> None:
    rows = [
        (
            name,
            case.mdp,
            f"{case.snapshot.get('episode', 0):,}" if case.snapshot else "-",
            f"{case.episodes:,}",
            f"{case.bonus_scale:g}",
        )
        for name, case in mutation.cases.items()
    ]
    show_table(("Case", "MDP", ">From a snapshot at", ">Episodes", ">Bonus scale"), [rows])


def _show_mutants(mutants: Iterable[MutantResult]) -> None:
    rows = [
        (
            str(one.line or "-"),
            one.name,
            _outcome(one.outcome),
            *_place(one.first),
            _briefly(one.inequalities),
        )
        for one in mutants
    ]
    show_table((">Line", "Mutant", "Outcome", "Caught by", "Case", ">Episode", "Inequalities"), [rows])


def _show_variants(variants: Iterable[VariantResult]) -> None:
    rows = [
        (
            one.name,
            _outcome(one.outcome),
            f"Not exercised: {', '.join(one.unexercised)}." if one.outcome == "unexercised" else one.change,
        )
        for one in variants
    ]
    show_table(("Variant", "Outcome", "What it does"), [rows])


def _show_catches(one: MutantResult | VariantResult, catches: Sequence[Catch], first: Catch | None) -> None:
    say()
    say(f"{one.name}: {one.change}", "bold")
    say(f"To run it on any MDP, give --agent {one.agent}", indent=2)
    if first is None:
        return
    say(f"{first.claim}, in {first.case}. {first.violation.describe()}", indent=2)
    rows = [
        (case, f"{episode:,}", ", ".join(catch.claim for catch in together))
        for (case, episode), together in groupby(catches, lambda catch: (catch.case, catch.violation.episode))
    ]
    say()
    show_table(("Case", ">Episode", "Claims that first fail there"), [rows])


def _show_counts(counts: dict[str, int]) -> None:
    total = counts["mutants"]
    say()
    say(f"Caught: {total - counts['survived']} of {total}.", "bold")
    for outcome, meaning in MEANINGS.items():
        if counts[outcome]:
            say(f"{counts[outcome]} {outcome}: {meaning}.", indent=2)
    say(f"Caught by the paper's inequalities alone: {counts['by_inequalities']} of {total}.", "bold")
    say(
        f"{counts['by_inequalities_in_a_plain_run']} in the run from episode 1 with the paper's bonus. "
        "Exact claims and printed claims that are known to be false do not count, nor does a claim that "
        "rests on the bonus where that is scaled.",
        indent=2,
    )


def _place(catch: Catch | None) -> tuple[str, str, str]:
    return (catch.claim, catch.case, f"{catch.violation.episode:,}") if catch else ("-", "-", "-")


def _outcome(word: str) -> Text:
    return Text(word, "bold red" if word in _WRONG else "yellow" if word == "unexercised" else "green")


def _briefly(ids: list[str]) -> str:
    return "-" if not ids else ids[0] if len(ids) == 1 else f"{ids[0]} +{len(ids) - 1}"
