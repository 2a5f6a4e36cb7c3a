"""The Makefile's last step refuses a theorem that rests on anything but the standard library's axioms."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("ending", "is_allowed"),
    [
        ("Proof. apply classic. Qed.", True),
        ("Admitted.", False),
        ("Axiom ours : False. case ours. Qed.", False),
    ],
)
def test_only_the_standard_axioms_pass(coq, tmp_path, ending, is_allowed):
    for name in ("Makefile", "axioms.txt"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    (tmp_path / "Tried.v").write_text(
        "Require Classical_Prop. Local Notation classic := Classical_Prop.classic (only parsing).\n"
        f"Theorem tried : forall P : Prop, P \\/ ~ P. {ending}\n"
        'Redirect "assumptions" Print Assumptions tried.'
    )
    subprocess.run(["coqc", "Tried.v"], cwd=tmp_path, check=True)
    assert (subprocess.run(["make", "only-standard-axioms"], cwd=tmp_path).returncode == 0) == is_allowed
