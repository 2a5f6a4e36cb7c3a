"""The released names of rposat.papers.rpo_sat.mutants, which stored commands and suites hold."""

import sys

from rposat.papers.rpo_sat.mutants import bonus, counting, evaluation, policy, references, variants

__path__: list[str] = []  # so that the modules below can be imported from it
for module in (bonus, counting, evaluation, policy, references, variants):
    sys.modules[f"{__name__}.{module.__name__.rpartition('.')[2]}"] = module
