"""The default paper, and its tables."""

from functools import partial

from rposat.claims import selection
from rposat.plugin.load import load_paper
from rposat.running import trial

PAPER = load_paper()
CLAIMS, STATEMENTS, WITNESSES = PAPER.catalogue.claims, PAPER.outline.statements, PAPER.witnesses
LINE_CLAIMS, FAILURE_EVENTS = PAPER.catalogue.lines, PAPER.catalogue.failure_events

select = partial(selection.select, PAPER.catalogue)
Trial = partial(trial.Trial, PAPER)
start_of = partial(trial.start_of, PAPER)
