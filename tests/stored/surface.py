"""The public surface as a list of facts. python -m tests.stored.surface prints it, to pin it at a release."""

import inspect
import tempfile
from pathlib import Path
from pkgutil import resolve_name

import typer

import rposat
from rposat.cli import app
from rposat.plugin.load import load_paper

# What the manual imports or names, beyond rposat.__all__.
DOCUMENTED = (
    *(f"rposat.strategies:{name}" for name in ("fans", "mdps", "policies", "settings", "snapshots")),
    *(f"rposat.algebra:{name}" for name in ("Proof", "ProofResult", "bonus_terms")),
    *(
        f"rposat.algebra.kernel:{name}"
        for name in ("Derivation", "at_most", "equal", "counterexample", "outgrows")
    ),
    *(
        f"rposat.mdp.hard:{name}"
        for name in ("lower_bound_applies", "minimax_epsilon", "minimax_lower_bound")
    ),
    "rposat.algebra.proof:proof",
    "rposat.compiled:kernel",
    "rposat.compiled:inlined",
)


def facts():
    return sorted({*_python(), *_commands(), *_ids(), *_json_fields()})


def _python():
    for name in (*(f"rposat:{name}" for name in rposat.__all__), *DOCUMENTED):
        found = resolve_name(name)
        yield from _parameters(name, found)
        for member in dir(found) if inspect.isclass(found) and found is not rposat.InputError else ():
            if not member.startswith("_"):
                yield from _parameters(f"{name}.{member}", getattr(found, member))
    formulas = vars(resolve_name("rposat.algebra.formulas")).items()
    yield from (
        f"rposat.algebra.formulas:{name}" for name, value in formulas if hasattr(value, "free_symbols")
    )


def _parameters(name, found):
    yield name
    if not callable(found) or found is rposat.InputError:
        return
    for place, one in enumerate(inspect.signature(found).parameters.values()):
        yield f"{name}({one.name})"
        if one.kind is one.POSITIONAL_OR_KEYWORD:
            yield f"{name}({one.name}) is at place {place}"
        if isinstance(one.default, str | int | float | tuple | None):
            yield f"{name}({one.name}={one.default!r})"


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield from (f"rposat {name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))


def _ids():
    paper = load_paper()
    tables = {
        "claim": paper.catalogue.claims,
        "spec": paper.catalogue.specs,
        "agent": paper.agents,
        "statement": paper.outline.statements,
        "witness": paper.witnesses,
        "proof": resolve_name("rposat.algebra:PROOFS"),
        "family": resolve_name("rposat.mdp.families:FAMILIES"),
        "mutant": paper.mutants,
    }
    yield from (f"{kind} {id}" for kind, table in tables.items() for id in table)
    if resolve_name(name := "rposat.studies.faults.policy:Ascent") is paper.mutants["ascent"].agent:
        yield name  # the manual named this class


def _json_fields():
    with tempfile.TemporaryDirectory() as folder:
        grid, gate = Path(folder, "sweep.toml"), Path(folder, "gate.toml")
        grid.write_text('mdp = "bandit"\nepisodes = 10\nclaims = "well-formed"')
        gate.write_text(f"[cases.ID]\n{grid.read_text()}")
        outcomes = (
            rposat.run("chain:states=1,actions=1,horizon=3,cost=1", 27, curves=True),
            rposat.audit(["eq-35"], workers=1),
            rposat.replay(Path(__file__).with_name("format-1") / "witness.json"),
            rposat.mutants("unchanged,ascent", workers=1),
            rposat.gate(gate, update=True, workers=1),
            rposat.sweep(grid, workers=1),
        )
    for outcome in outcomes:
        document = outcome.to_json()
        yield from _paths(f"JSON {document['document']}", document)


_BY_ID = ("claims", "statements", "proofs", "witnesses", "runs", "cases", "mutants", "variants")


def _paths(path, value):
    yield path
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _paths(f"{path}.{'ID' if path.rpartition('.')[2] in _BY_ID else key}", member)
    elif isinstance(value, list):
        for member in value:
            yield from _paths(f"{path}[]", member)


if __name__ == "__main__":
    print("\n".join(facts()))
