import sys

import pytest

from rposat.running.commands import command


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"--from=runs\late.npz", r"--from=runs\late.npz"),
        ("river-swim:states=3,horizon=3", '"river-swim:states=3,horizon=3"'),
        ("my mdp.json", '"my mdp.json"'),
        ("it's", '"it\'s"'),
        ("a&b|c>(d)^", '"a&b|c>(d)^"'),
        ('kind="a&b"', '"kind=""a&b"""'),
        ("my runs\\", r'"my runs\\"'),
        (r"a\"b", r'"a\\""b"'),
        ("%PATH%.csv", '^%"PATH"^%".csv"'),
        ("", '""'),
    ],
)
def test_on_windows_a_command_is_quoted_for_cmd(monkeypatch, word, quoted):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command("run", word)
    assert line == f"rposat run {quoted}"


def test_elsewhere_it_is_quoted_for_sh():
    assert command("run", "my $mdp.json", "a,b") == "rposat run 'my $mdp.json' a,b"
