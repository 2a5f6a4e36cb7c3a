"""How a sweep and a gate grow with their jobs and with K: python -m tests.benchmarks.growth [JOBS]

The jobs are tiny, so that the harness's own cost shows. Time is CPU time, and memory is the sum of each
process's peak. Start-up is timed on two jobs. Without it, time in proportion has a ratio of 10.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

# A forecast for a vacuous claim would take ten times as long as the job. These claims get none.
SHARED = """
mdp = "random:states=2,actions=2,horizon=2"
episodes = {episodes}
claims = "well-formed,action-draws,cost-draws,successor-draws,counts-update"
require = "none"
"""
SEEDS_OF_A_CASE = 10
STEPS = {
    "sweep": "sweep grid.toml",
    "sweep, resumed": "sweep grid.toml",
    "gate --update": "gate gate.toml --update --out out",
    "gate": "gate gate.toml --out out",
}


def measure(command, folder):
    """Return the CPU seconds and the megabytes of a command with its workers."""
    words = [sys.executable, "-m", "rposat", *command.split(), "--workers", "2"]
    process = psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds, peaks = {}, {}
    while process.poll() is None:
        with suppress(psutil.Error):
            for one in (process, *process.children(recursive=True)):
                seconds[one.pid] = sum(one.cpu_times()[:2])
                peaks[one.pid] = max(peaks.get(one.pid, 0), one.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"rposat {command} exited with {process.returncode}.")
    return sum(seconds.values()), sum(peaks.values()) / 1e6


def measure_steps(jobs, episodes):
    shared, seeds = SHARED.format(episodes=episodes), range(jobs)
    cases = (seeds[first : first + SEEDS_OF_A_CASE] for first in seeds[::SEEDS_OF_A_CASE])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.toml").write_text(f"{shared}seeds = {[*seeds]}")
        tables = "".join(f"[cases.from-{case[0]}]\nseeds = {[*case]}\n" for case in cases)
        Path(folder, "gate.toml").write_text(shared + tables)
        return {name: measure(command, folder) for name, command in STEPS.items()}


def compare(title, start_up, usual, tenfold):
    print(title)
    for name, (idle, _) in start_up.items():
        (seconds, memory), (more_seconds, more_memory) = usual[name], tenfold[name]
        extra = seconds - idle
        ratio = f"{(more_seconds - idle) / extra:.1f} times" if extra > idle / 5 else "lost in noise"
        print(
            f"  {name}: {seconds:.1f} to {more_seconds:.1f} s ({more_seconds / seconds:.1f} times; "
            f"without {idle:.1f} s of start-up, {ratio}), "
            f"{memory:.0f} to {more_memory:.0f} MB ({more_memory / memory:.2f} times)",
            flush=True,
        )


def main(jobs=100, episodes=200_000):
    jobs, few = int(jobs), SEEDS_OF_A_CASE
    measure_steps(2, 10)  # which compiles the kernels
    start_up = measure_steps(2, 10)
    compare(f"{jobs:,} to {10 * jobs:,} jobs", start_up, *(measure_steps(n, 10) for n in (jobs, 10 * jobs)))
    longer = (measure_steps(few, K) for K in (episodes, 10 * episodes))
    compare(f"K = {episodes:,} to {10 * episodes:,}, in {few} jobs", start_up, *longer)


if __name__ == "__main__":
    main(*sys.argv[1:])
