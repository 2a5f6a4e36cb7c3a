"""Correct agents on generated runs, none of which may fail: python -m tests.benchmarks.false_alarms"""

import sys
from collections import Counter
from functools import partial

from checks.generated_runs import generated_run
from rposat.running.jobs import run_jobs

RUNS = 1000


def main():
    results = run_jobs([partial(generated_run, seed) for seed in range(RUNS)])
    held = Counter(claim.id for result in results for claim in result.values() if claim.outcome == "held")
    alarms = [result for result in results if result.failed or "stationary dynamics" in str(result.notices)]
    print(f"{len(alarms)} alarms in {RUNS} runs. The runs in which each claim held: {dict(held)}")
    for result in alarms:
        print(result.agent, result.mdp, result.verdict, result.notices)
    doubted = [result for result in results if "q-learns" in [claim.id for claim in result.unexercised]]
    print(f"q-learns was required and not exercised in {len(doubted)}:")
    for result in doubted:
        print(
            f"  {result.agent}, {result.mdp}, {result.episodes} from {result.from_episode}, {result.settings}"
        )
    return bool(alarms)


if __name__ == "__main__":
    sys.exit(main())
