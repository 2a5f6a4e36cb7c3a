"""A released name of rposat.papers.rpo_sat.formulas."""

from rposat.papers.rpo_sat.formulas import *  # noqa: F403
