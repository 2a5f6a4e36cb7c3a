"""Forward old module names to rposat.papers.rpo_sat.mutants, since stored commands and suites use them."""

import sys

from rposat.papers.rpo_sat.mutants import bonus, counting, evaluation, policy, references, variants

__path__: list[str] = []  # so that the modules below can be imported from it
for module in (bonus, counting, evaluation, policy, references, variants):
    sys.modules[f"{__name__}.{module.__name__.rpartition('.')[2]}"] = module
