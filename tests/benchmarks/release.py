"""Times beside those of an earlier release: python -m tests.benchmarks.release RELEASE_PYTHON

RELEASE_PYTHON is the interpreter of a venv in which that release is installed. Each round times one version
after the other, and each ratio is the median over the rounds.
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

ROUNDS = 3
AUDIT = "-m rposat audit --out audit"
SMALL = "-m rposat run river-swim:states=3,horizon=3 --episodes 1000"
DENSE = [(3, 2, 3), (5, 2, 5), (10, 4, 10), (50, 5, 20)]
# It uses only documented names, so that both versions run it. The first block is left out of the time.
LONG_RUNS = f"""
import contextlib, time, rposat

def progress(done, total):
    marks.append((time.perf_counter(), done))
    if marks[-1][0] - marks[0][0] > 1:
        raise SystemExit

for S, A, H in {DENSE}:
    mdp = rposat.load_mdp(f"random:states={{S}},actions={{A}},horizon={{H}}")
    for name, start in (("early", None), ("late", rposat.snapshot(mdp, 10**14))):
        marks = []
        with contextlib.suppress(SystemExit):
            rposat.run(mdp, 10**8, snapshot=start, progress=progress)
        (began, first), (ended, last) = marks[0], marks[-1]
        print(f"{{name}} episode at {{S, A, H}}, one thread, µs:", 1e6 * (ended - began) / (last - first))
"""


def called(python, arguments, folder, **variables):
    """Return the seconds that a call takes in a folder, which holds numba's cache, and what it prints."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"NUMBA_CACHE_DIR": folder, **variables}
    began = time.perf_counter()
    done = subprocess.run([python, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return time.perf_counter() - began, done.stdout


def one_round(python):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        audit = called(python, AUDIT.split(), one)[0]
        first, later = (called(python, SMALL.split(), other)[0] for _ in range(2))
        rows = called(python, ["-c", LONG_RUNS], one, RPOSAT_THREADS="1")[1].splitlines()
    found = {"first audit, s": audit, "first small run, s": first, "later small run, s": later}
    found["first over later"] = first / later
    return found | {name: float(figure) for name, figure in (row.split(":") for row in rows)}


if __name__ == "__main__":
    rounds = [(one_round(sys.executable), one_round(sys.argv[1])) for _ in range(ROUNDS)]
    print(f"{'':48}{'now':>9}{'release':>9}{'ratio':>7}")
    for row in rounds[0][0]:
        now, then = (median(one[version][row] for one in rounds) for version in (0, 1))
        print(f"{row:48}{now:9.2f}{then:9.2f}{median(new[row] / old[row] for new, old in rounds):7.2f}")
