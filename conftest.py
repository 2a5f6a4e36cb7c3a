import json
import shlex
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from rposat.cli import main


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


# Seeded, and without a deadline, which compilation would break.
settings.register_profile(
    "rposat", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("rposat")
