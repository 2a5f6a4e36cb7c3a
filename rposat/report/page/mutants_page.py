"""The page of `mutants`."""

from rposat.plugin.loaded import LoadedPaper
from rposat.report.mutants import MEANINGS
from rposat.report.page.page import Page
from rposat.studies.mutation_result import Mutation


def mutants_page(found: Mutation, paper: LoadedPaper) -> Page:
    return Page(paper, "mutants.html", "What the checks catch", found, {"found": found, "meanings": MEANINGS})
