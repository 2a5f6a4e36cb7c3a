"""Proofs that are exported to Coq: what Coq accepts, what it rejects, and what is written to the folder."""

import os
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from sympy import Abs, IndexedBase, Lambda, Max, Min, Product, Rational, Sum, Symbol, exp, log, sqrt, symbols

from rposat import InputError
from rposat.algebra import Chain, at_most, coq, equal, link, named, safeguards, when
from rposat.algebra.coq.rules import Rules
from rposat.algebra.kernel import Derivation, counterexample, steps
from rposat.algebra.lemmas import inverse_root_sum, minimum
from rposat.algebra.proof import proof
from rposat.papers.rpo_sat.chain.sandwich import classic_shift
from rposat.papers.rpo_sat.chain.sizes import many_states

ROOT = Path(__file__).parents[2]
i, j, t, m, N = symbols("i j t m N", integer=True, positive=True)
x, y = symbols("x y", real=True)
p, q = symbols("p q", positive=True)
u, w = IndexedBase("u", real=True), IndexedBase("w", nonnegative=True)
count = IndexedBase("count", integer=True, nonnegative=True)
ALL_I, ALL_J = (i, 1, N), (j, 1, N)
slow = pytest.mark.slow


@proof("mean", "", "The geometric mean is at most the arithmetic one")
def mean(share=Rational(1, 2)):
    d = Derivation()
    return d.proved(d.show(at_most(sqrt(p * q), share * (p + q)), (sqrt(p) - sqrt(q)) ** 2 / 2))


@proof("algebra", "", "Roots, absolute values, logarithms and exponentials")
def algebra():
    d, below = Derivation(), Symbol("below", negative=True)
    small, same = d.assume("small", at_most(p, 1)), d.assume("same", equal(y, 2 * x))
    up, down = d.absolute(x)
    return d.proved(
        d.by_squares(at_most(sqrt(p), 1), small),
        d.absolute_at_most(2 * x, 3 * Abs(x), above=[2 * up], below=[2 * down]),
        d.log_tangent(4 * p / sqrt(q)),
        d.log_parabola(p, p),
        d.rewritten(sqrt(y**2) + exp(y + 1) + 1 / (1 + y**2), same),
        d.show(equal(p * y, 2 * p * x), p * d.squeezed(equal(y - x, x), same, -same)),
        *minimum(d, x, p),
        d.show(at_most(0, Max(x, p) - Min(x, p))),
        d.show(at_most(p * exp(1), p * (sqrt(2) + log(Rational(37, 10))))),
        d.show(at_most(below * p, 0), -below * p),
        d.show(at_most(0, p**x + q ** Rational(1, 3))),
        *d.use(mean, {p: 4 * x**2 + 4, q: 1 / q}),
    )


@proof("sums", "", "Each rule for sums and products")
def sums():
    d = Derivation({i: N, j: N})
    each = d.assume("small", at_most(w[i], 1))
    return d.proved(
        d.summed(each, ALL_I),
        d.at(each, i, j),
        d.within_range(i),
        inverse_root_sum(d, ALL_I),
        d.cauchy_schwarz(u[i], sqrt(w[i]), ALL_I),
        d.last_term(Sum(u[i], ALL_I)),
        d.last_term(Product(u[i] + 1, ALL_I)),
        d.one_term(Sum(w[i], ALL_I)),
        d.reordered(Sum(u[i] * w[j] * w[m], ALL_I, ALL_J, (m, 1, 3)), m, j, i),
        d.renamed(Sum(u[i], ALL_I), j),
        d.show(
            equal(Sum((u[i] - x) ** 2, ALL_I), Sum(u[i] ** 2, ALL_I) - 2 * x * Sum(u[i], ALL_I) + N * x**2)
        ),
    )


@proof("logic", "", "Conditionals, cases, inductions, and a lemma at an array whose sign needs the range")
def logic():
    d = Derivation({i: N, j: N, t: N})
    first, falls = d.assume("first", at_most(u[1], 0)), d.assume("falls", at_most(u[i + 1], u[i]))
    rule = d.assume("rule", when(at_most(1, count[i]), at_most(w[i], 1)))
    whole, size, never = at_most(count[i], count[i] ** 2), at_most(x, x**2 + 1), at_most(u[j], 0)
    weaker = when(at_most(2, count[1]), at_most(w[1], 2))
    growth = at_most(m, m**2)
    d.show(at_most(1 / i, 1), (i - 1) / i)
    return d.proved(
        d.by_cases(
            whole,
            at_most(1, count[i]),
            lambda case, some: case.show(whole, count[i] * some),
            lambda case, none: case.show(whole, none),
        ),
        d.by_cases(
            size,
            at_most(x, 1),
            lambda case, low: case.show(size, low),
            lambda case, high: case.show(size, high * high, high),
        ),
        d.supposing(
            weaker, lambda case, two: case.show(weaker.conclusion, case.apply(case.at(rule, i, 1), two))
        ),
        d.by_induction(
            at_most(u[i], 0), i, first, lambda step, so_far: step.show(at_most(u[i + 1], 0), so_far, falls)
        ),
        d.by_induction(
            never,
            j,
            first,
            lambda step, so_far: step.show(never.subs(j, t + 1), step.at(so_far, j, t), step.at(falls, i, t)),
            up_to=t,
        ),
        d.by_induction(
            growth,
            m,
            d.show(growth.subs(m, 1)),
            lambda step, so_far: step.show(growth.subs(m, m + 1), so_far),
        ),
        d.use(sums, {w: Lambda(i, 1 / i)})[0],
    )


def awkward_chain():
    """Every name and text in it would break a file, or change what it states, if it were written as it is."""
    names = [
        "S",
        "R",
        "sum",
        "fun",
        "x y",
        "x_y",
        "x-y",
        "0",
        "é",
        "δ",
        "delta",
        "h'0",
        "a). Axiom no : False. (*",
    ]
    letters = [Symbol(name, positive=True) for name in names]
    bounds = [named('*) Axiom no : False. (* "\n\x00', at_most(one, 1)) for one in letters]
    goal = at_most(sum(letters), len(letters))

    @link({}, named("signs", *(one.parts[0] for one in bounds)))
    def total(d, facts):
        return d.show(goal, *facts)

    theorem = replace(total, id="forall", statement="Qed. *) Admitted.\nFrom Exported Require Missing.")
    return Chain(ranges={}, setting=bounds, goal=goal, theorem=theorem, says='"(*')


def manual_chain():
    return runpy.run_path(str(ROOT / "docs/examples/ucb.py"))["UCB"]


def texts_in(folder):
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


def asked(folder, *sentences):
    """Run these sentences in Coq beside an export, and return what it prints."""
    (folder / "Asked.v").write_text("\n".join(sentences), "utf-8")
    command = ["coqc", "-Q", ".", "Exported", "Asked.v"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(coq, tmp_path_factory):
    """One folder for the tests that run Coq. Each export replaces the one before."""
    return tmp_path_factory.mktemp("exported")


def test_the_small_proofs_use_every_rule_of_the_kernel():
    source = "".join(path.read_text("utf-8") for path in Path(steps.__file__).parent.glob("*.py"))
    in_kernel = {
        name
        for name in re.findall(r'(?:, \(|how = |\n +\()"([a-z_]+)",', source)
        if hasattr(Derivation, name)
    }
    used = {line.how[0] for one in (algebra, sums, logic) for line in one.finding().theorem.lines}
    assert used - {"suppose"} == in_kernel
    assert all(hasattr(Rules, f"_{name}") for name in in_kernel - {"assume"})


@slow
def test_coq_accepts_each_rule_and_states_what_was_proved(folder):
    coq.write([algebra, sums, logic], {}, folder)
    assert coq.check(folder).agreed
    asked(
        folder,
        "From Exported Require Import Support Link_mean. Local Open Scope R_scope.",
        "Check mean : forall p q, 0 < p -> 0 < q -> sqrt p * sqrt q <= 1 / 2 * p + 1 / 2 * q.",
    )


@slow
def test_coq_accepts_the_manuals_chain_with_no_axiom_of_ours(folder):
    coq.write([], {"ucb": manual_chain()}, folder)
    assert coq.check(folder).agreed
    printed = asked(folder, "From Exported Require Chain_ucb.", "Print Assumptions Chain_ucb.ucb.")
    libraries = {*re.findall(r"^(\w+)\.\w+", printed, re.MULTILINE)}
    assert "ClassicalDedekindReals" in libraries
    assert libraries <= {"ClassicalDedekindReals", "FunctionalExtensionality", "Classical_Prop"}
    assert len(re.findall(r"^\S", printed, re.MULTILINE)) == 1 + len(
        re.findall(r"^\w+\.\w", printed, re.MULTILINE)
    )


@slow
def test_coq_accepts_the_proofs_of_another_paper(folder):
    coq.write(runpy.run_path(str(ROOT / "docs/examples/jin2018/jin2018/proofs.py"))["PROOFS"], {}, folder)
    assert coq.check(folder).agreed
    assert len([*folder.glob("Link_*.vo")]) == 5


@slow
@pytest.mark.parametrize(
    ("right", "constants"),
    [
        (mean, {"share": Rational(49, 100)}),
        (classic_shift, {"times": Rational("0.99")}),
        (many_states, {"least": Rational("15.1")}),  # ln 40 + 5 ln 9.7 is 15.05
    ],
    ids=["mean", "classic-shift", "many-states"],
)
def test_coq_rejects_a_wrong_constant_that_our_own_checks_let_through(folder, monkeypatch, right, constants):
    wrong = replace(right, argument=partial(right.argument, **constants))
    assert wrong.check().outcome == "undecided"
    coq.write([right], {}, folder)
    assert coq.check(folder).agreed

    monkeypatch.setattr(steps, "sign_of_number", lambda _: 1)
    monkeypatch.setattr(safeguards, "confirms", lambda *_: True)
    assert wrong.check().outcome == "proved"
    coq.write([wrong], {}, folder)
    monkeypatch.setenv("MAKEFLAGS", "-i")  # which an outer make may pass on, and which ignores errors
    result = coq.check(folder)
    assert (result.agreed, [*result.rejected]) == (False, [right.id])
    assert re.search(r"Link_\w+\.v, line \d+: Error: The term", result.rejected[right.id])


@slow
def test_names_and_texts_stay_text(folder):
    twins = [replace(mean, id=id) for id in ("a-b", "a_b", "A-B", "../Support", "sqrt", "$(shell false)\n")]
    coq.write(twins, {"signs": awkward_chain()}, folder)
    assert coq.check(folder).agreed
    assert len([*folder.glob("Link_*.vo")]) == len(twins) + 1
    assert (folder / "Chain_signs.v").read_text("utf-8").count("\nVariable ") == 13
    printed = asked(folder, "From Exported Require Import Chain_signs Link_forall_2.", "Locate no.")
    assert printed.startswith("No object")


def test_an_export_is_the_same_on_every_run(tmp_path):
    program = "import sys; from tests.algebra.test_coq import *; coq.write([algebra, logic], {}, sys.argv[1])"
    coq.write([algebra, logic], {}, tmp_path / "here")
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    subprocess.run([sys.executable, "-c", program, tmp_path / "there"], cwd=ROOT, env=environment, check=True)
    assert texts_in(tmp_path / "here") == texts_in(tmp_path / "there")


def test_a_second_export_touches_only_its_own_files_that_changed(tmp_path):
    coq.write([mean, sums], {}, tmp_path)
    for name in ("Mine.v", "Mine.vo", "Link_mean.vo", "Link_sums.vo"):
        (tmp_path / name).write_text("kept", "utf-8")
    before = {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    coq.write([mean], {}, tmp_path)
    after = {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert before.keys() - after.keys() == {"Link_sums.v", "Link_sums.vo"}
    assert {name for name in after if after[name] != before[name]} <= {"Makefile", "_CoqProject"}
    assert "sums" not in (tmp_path / "Makefile").read_text("utf-8")

    coq.write([replace(mean, statement="Other words")], {}, tmp_path)
    assert not (tmp_path / "Link_mean.vo").exists()


@pytest.mark.parametrize("name", ["Makefile", "_CoqProject", "Support.v", "Link_mean.v"])
def test_a_file_of_the_users_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine", "utf-8")
    with pytest.raises(InputError, match=f"{name} is not from an export"):
        coq.write([mean], {}, tmp_path)
    with pytest.raises(InputError, match="holds no export"):
        coq.check(tmp_path)
    assert texts_in(tmp_path) == {name: "mine"}


def test_a_check_says_what_to_install(tmp_path, monkeypatch):
    coq.write([mean], {}, tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="install Coq and make"):
        coq.check(tmp_path)


@proof("cube-root", "", "")
def cube_root():
    d, z = Derivation(), Symbol("z", nonnegative=True)
    return d.proved(d.show(at_most(0, z), d.show(at_most(0, z ** Rational(1, 3))) * 0))


@proof("false", "", "", expected="refuted")
def refuted():
    return counterexample(Derivation(), at_most(x, 0), {x: 1}, where="at 1")


@pytest.mark.parametrize(
    ("proofs", "chains", "message"),
    [
        (
            [mean, cube_root],
            {},
            r"cube-root cannot be exported to Coq: at the step “0 ≤ z.*” \(by expanding\), the",
        ),
        ([refuted], {}, "false has no derivation to export"),
        (["mean"], {}, "must be a function under @proof"),
        (
            [],
            {"c": Chain(ranges={}, setting=[], goal=at_most(p, q), theorem=mean)},
            "The chain c is not proved",
        ),
    ],
)
def test_what_cannot_be_exported_is_named_and_nothing_is_written(tmp_path, proofs, chains, message):
    with pytest.raises(InputError, match=message):
        coq.write(proofs, chains, tmp_path / "out")
    assert not (tmp_path / "out").exists()
