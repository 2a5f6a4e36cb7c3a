"""Time and memory of the commands that a user waits for: python -m tests.benchmarks.budgets"""

import os
import subprocess
import sys
import tempfile
import time

RUN = "run random:states=3,actions=2,horizon=3 --require none --episodes"
TAXI = "run gym:Taxi-v4 --horizon 25 --require none --episodes"


def measure(arguments, cache):
    """Wall seconds, and the peak memory of the largest process in MB."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "rposat", *arguments.split()],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rposat {arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main():
    with tempfile.TemporaryDirectory() as cache:
        for note, arguments in [
            ("", "--help"),
            (" (compiling first)", "audit"),
            ("", "audit"),
            ("", f"{RUN} 1e6"),
            ("", f"{RUN} 1e7"),
            ("", f"{TAXI} 500"),
            ("", f"{TAXI} 5000"),
        ]:
            seconds, megabytes = measure(arguments, cache)
            print(f"{seconds:7.2f} s {megabytes:6.0f} MB  rposat {arguments}{note}", flush=True)


if __name__ == "__main__":
    main()
