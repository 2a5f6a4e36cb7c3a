"""Every generated mutant against the pytest suite: python -m tests.benchmarks.mutation

It exits with 1 unless the survivors are just those that checks/mutation/equivalent.toml accounts for.
"""

import sys
from collections import Counter
from functools import partial

from checks.mutation.fate import equivalent, fate
from checks.mutation.generated import all_mutants
from rposat.running.jobs import run_jobs


def fate_of(mutant):
    return fate(mutant.agent())


def main():
    mutants = all_mutants()
    fates = dict(zip(mutants, run_jobs([partial(fate_of, one) for one in mutants.values()]), strict=True))
    print(f"{len(fates)} mutants: {dict(Counter(fates.values()))}")
    survivors = {name for name, found in fates.items() if found == "survived"}
    print(f"Survivors that are shown to be equivalent: {len(survivors & equivalent().keys())}")
    for name in sorted(survivors ^ equivalent().keys()):
        print("Survived:" if name in survivors else "Listed as equivalent, but not a survivor:", name)
    return survivors != equivalent().keys()


if __name__ == "__main__":
    sys.exit(main())
