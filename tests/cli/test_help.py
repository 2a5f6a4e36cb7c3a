import re
import shlex

import pytest
import typer

from rposat.cli import app

COMMANDS = typer.main.get_command(app).commands


def test_help_groups_the_commands_by_job_with_the_main_ones_first(cli):
    shown = cli("--help").out
    assert re.findall(r"^(\w.*):$", shown, re.MULTILINE)[1:3] == ["Audit a paper", "Test an implementation"]
    listed = re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE)
    assert (listed[0], sorted(listed)) == ("audit", sorted(COMMANDS))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_it_accepts(cli, name):
    (example,) = re.findall(rf"\$ rposat {name}\b(.*)", cli("--help").out)
    assert f"Example: rposat {name}{example}" in cli(f"{name} --help").out
    COMMANDS[name].make_context(name, shlex.split(example))  # raises on an unknown flag or a missing argument
