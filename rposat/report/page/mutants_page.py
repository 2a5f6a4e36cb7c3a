"""The page of `mutants`."""

from typing import Annotated

from pydantic import BeforeValidator

from rposat.plugin.loaded import LoadedPaper
from rposat.report.mutants import MEANINGS
from rposat.report.page.page import Page
from rposat.report.page.stored import Count, Judged, Number, Stored, StoredViolation
from rposat.studies.mutation_result import MutantOutcome, VariantOutcome


class Catch(Stored):
    case: str
    claim: str
    violation: StoredViolation


class Mutant(Stored):
    agent: str
    change: str
    line: int
    outcome: MutantOutcome
    first: Catch | None
    catches: list[Catch]
    inequalities: list[str]


class Variant(Stored):
    change: str
    outcome: VariantOutcome
    alarms: list[Catch]


class Case(Stored):
    mdp: str
    episodes: Count
    bonus_scale: Number
    snapshot: Annotated[bool, BeforeValidator(bool)]


class Counts(Stored):
    by_inequalities: Count
    by_inequalities_in_a_plain_run: Count


class Mutation(Judged):
    counts: Counts
    cases: dict[str, Case]
    mutants: dict[str, Mutant]
    variants: dict[str, Variant]


def mutants_page(found: Mutation, paper: LoadedPaper) -> Page:
    return Page(paper, "mutants.html", "What the checks catch", found, {"found": found, "meanings": MEANINGS})
