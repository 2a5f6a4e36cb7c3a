"""What the terminal adds to this paper's audit, and to its comparison."""

from rich.text import Text

from rposat.report.calibration import verdict_text
from rposat.report.claims import show_violations
from rposat.report.console import say, show_table
from rposat.studies.audit.findings import Audit
from rposat.studies.experiments.comparison import Standings

REFERENCE_BOUND = (
    "What this means: Appendix B.2 drops the logarithms and constants of Lemma 5.3 when it bounds the "
    "reference by √(H/S), and Lemma B.4 needs that bound with constant 1. So the printed proof of the "
    "sandwich has a gap.\n"
    "What it does not mean: Theorem 3.1 is not refuted. With those factors kept the bound is "
    "reference-bound, and the checked chain proves the sandwich by another route."
)


def show_remarks(outcome: Audit | Standings) -> None:
    if isinstance(outcome, Standings):
        _show_crossover(outcome)
    elif (reference := outcome.claims.get("reference-bound-printed")) and reference.outcome == "violated":
        show_violations([reference], outcome.paper)
        say(REFERENCE_BOUND, indent=2)


def _show_crossover(found: Standings) -> None:
    say()
    say("The count n from which u beats the classic bonus", "bold")
    rows: list[list[str | Text]] = [
        [
            f"{run.episodes:,}",
            _count(run.count, "never"),
            _count(run.count_at_most_variance, "never"),
            _count(run.observed, f"not by {run.largest_count:,}"),
            _count(run.episode, ""),
            verdict_text(run.verdict),
        ]
        for run in found.crossover.runs
    ]
    headers = (">K", ">by the formulas", ">at most variance", ">in a run", ">at episode", "formula")
    show_table(headers, [rows])
    least = found.crossover.least_episodes
    say(f"At these S, A and H, u cannot win {f'below K = {least:,}' if least else 'at any K up to 10¹⁸'}.")


def _count(count: int | None, otherwise: str) -> str:
    return otherwise if count is None else f"{count:,}"
