import compileall
import gc
import json
import os
import shlex
import shutil
import signal
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import rposat
from rposat.cli import main

# sympy reads this when it is imported. It would keep only 1,000 expressions, and the proofs reuse far more.
os.environ.setdefault("SYMPY_CACHE_SIZE", "100000")


def pytest_configure():
    """Write rposat's bytecode even under PYTHONDONTWRITEBYTECODE, since the tests start many processes."""
    compileall.compile_dir(rposat.__path__[0], quiet=2)
    # A shell's background job ignores SIGINT, and the tests of Ctrl-C would then wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist, give one worker all the tests of an audit or a file, so that shared work is done once."""
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            audits = [name for name in ("audit", "audit_document") if name in item.fixturenames]
            item.add_marker(pytest.mark.xdist_group(audits[0] if audits else item.location[0]))


def pytest_collection_finish():
    """Spare the garbage collector all that is imported and collected, which lives until the end."""
    gc.freeze()
    gc.set_threshold(20_000)  # numba and sympy make many objects, and by default it runs after every 700


@pytest.fixture(scope="session")
def coq():
    """Skip a test if Coq is not installed, unless RPOSAT_REQUIRE_COQ is set."""
    if not shutil.which("coqc"):
        (pytest.fail if os.environ.get("RPOSAT_REQUIRE_COQ") else pytest.skip)("This test needs coqc.")


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `rposat <line>` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        with pytest.raises(SystemExit) as exit:
            main(shlex.split(line.removeprefix("rposat ")))
        return Finished(exit.value.code, *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def no_forecast():
    """Skip the forecast, which takes most of a short run's time, in a module that reads no run's advice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rposat.papers.rpo_sat.forecast.episodes_needed", lambda *_: {})
        yield


@pytest.fixture
def killed_at_every_step(tmp_path_factory):
    """A context that yields a list of copies of a folder: what SIGKILL would leave at each step inside it."""

    @contextmanager
    def watching(folder):
        copies = []

        def copying_first(step):
            def copy_and_step(path, *arguments, **options):
                if os.path.abspath(path).startswith(os.path.abspath(folder)):  # noqa: PTH100
                    copies.append(shutil.copytree(folder, tmp_path_factory.mktemp("killed") / "copy"))
                return step(path, *arguments, **options)

            return copy_and_step

        with pytest.MonkeyPatch.context() as patch:
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(os, name, copying_first(getattr(os, name)))
            yield copies

    return watching


# Seeded, and without a deadline, which compilation would break.
settings.register_profile(
    "rposat", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("rposat")
