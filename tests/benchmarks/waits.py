"""How much longer a first run takes than a later one: python -m tests.benchmarks.waits"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROUNDS = 3
SMALL = "rposat run river-swim:states=3,horizon=3 --episodes 1000"
PYTEST = "pytest -p no:cacheprovider test_my_agent.py"
LARGE = "rposat run random:states=60,actions=2,horizon=200 --episodes 10"


def seconds(line, cache):
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", *line.split()],
        cwd=Path(__file__).parents[2] / "docs/examples",
        capture_output=True,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    if done.returncode not in (0, 3):
        sys.exit(f"{line} failed")
    return time.perf_counter() - began


def one_round():
    """For each row, the wait and what it is compared with."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
        first, warm, large = (seconds(line, cache) for line in (SMALL, SMALL, LARGE))
        return {
            "the first run, and a later one": (first, warm),
            "the first pytest, and a later one": (seconds(PYTEST, other), seconds(PYTEST, other)),
            "a large MDP, and that later run": (large, warm),
        }


if __name__ == "__main__":
    rounds = [one_round() for _ in range(ROUNDS)]
    for row in rounds[0]:
        waits, bases = zip(*(one[row] for one in rounds), strict=True)
        ratio = median(wait / base for wait, base in zip(waits, bases, strict=True))
        print(f"{row}: {median(waits):.1f} s and {median(bases):.1f} s, {ratio:.1f} times")
