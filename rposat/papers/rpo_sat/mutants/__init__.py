"""Small overrides of RPOSAT: mutants, which are wrong in one line, and variants, which are right."""

from rposat.studies.faults import bonus, counting, evaluation, policy, references, variants  # noqa: F401
from rposat.studies.faults.declare import DECLARED, Mutant, Variant

MUTANTS = {
    mutant.name: mutant
    for mutant in sorted((one for one in DECLARED if isinstance(one, Mutant)), key=lambda one: one.line)
}
VARIANTS = {one.name: one for one in DECLARED if isinstance(one, Variant)}
