import shutil
from pathlib import Path

import pytest


@pytest.fixture
def toy(cli, tmp_path):
    """Run a command for the toy paper, whose file is in the current folder."""
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path)
    return lambda line: cli(f"{line} --paper toy.py:PAPER")
