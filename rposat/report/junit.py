"""Write a result as JUnit XML. It holds a failure or an error unless the exit code is 0.

It follows junit-10.xsd of Jenkins's xUnit plug-in, except that a test keeps the properties that it had in
release 0.1.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from xml.etree import ElementTree

from rposat.errors import printable
from rposat.files import StrPath, reading

if TYPE_CHECKING:
    from rposat.claims.outcomes import ClaimResult
    from rposat.running.documents import Document
    from rposat.running.result import Result
    from rposat.studies.audit.findings import Audit, Subject
    from rposat.studies.suites.gate_result import Gate
    from rposat.studies.suites.sweep_result import Sweep

Status = Literal["passed", "failure", "error", "skipped"]

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class _Test:
    suite: str
    name: str
    status: Status = "passed"
    text: str = ""
    properties: Mapping[str, Any] = field(default_factory=dict)


def junit_xml(result: Document) -> str:
    """Return a test for the verdict of any result, and more for a run, an audit, a gate or a sweep."""
    kind, code = result.document, result.exit_code
    status: Status = "passed" if code == 0 else "failure" if code in (1, 3) else "error"
    tests = [_Test(kind, "verdict", status, result.verdict)]
    tests += _DETAILS[kind](result) if kind in _DETAILS else []
    suites: dict[str, list[_Test]] = {}
    for test in tests:
        suites.setdefault(test.suite, []).append(test)
    root = ElementTree.Element("testsuites", {"name": "rposat"} | _counts(tests))
    del root.attrib["skipped"]  # the schema has this count only on a suite
    for name, members in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": printable(name)} | _counts(members))
        suite.extend([_element(test) for test in members])
    ElementTree.indent(root)
    return f"{_DECLARATION}{ElementTree.tostring(root, encoding='unicode')}\n"


def is_ours(path: StrPath) -> bool:
    """Whether `junit_xml` wrote this file, and not pytest, say."""
    opening = f'{_DECLARATION}<testsuites name="rposat" '.encode()
    with reading(path), Path(path).open("rb") as file:
        return file.read(len(opening)) == opening


def _of_run(run: Result) -> Iterator[_Test]:
    for claim in run.values():
        yield _of_claim("claims", claim, () if run.partial else run.required)


def _of_audit(audit: Audit) -> Iterator[_Test]:
    def test(suite: Subject, id: str, text: str, *, untested: bool = False, **properties: Any) -> _Test:
        # Only the audit knows which refutations are expected.
        if failure := audit.failing.get(suite, {}).get(id):
            return _Test(suite, id, "failure", f"{failure}\n{text}", properties)
        return _Test(suite, id, "skipped" if untested else "passed", text, properties)

    for id, found in audit.statements.items():
        judged = {"verdict": found.verdict, "derivation": found.derivation}
        yield test(
            "statements", id, found.because, untested=found.word in ("unexercised", "inapplicable"), **judged
        )
    for id, claim in audit.claims.items():
        yield _of_claim("claims", claim, may_fail=id in audit.failing.get("claims", ()))
    for id, search in audit.lemmas.items():
        yield test("lemmas", id, search.summary, untested=bool(search.untested), outcome=search.outcome)
    for id, proof in audit.proofs.items():
        yield test("proofs", id, proof.detail, outcome=proof.outcome)
    for name, witness in audit.witnesses.items():
        yield test("witnesses", name, witness.detail, kind=witness.kind)


def _of_gate(gate: Gate) -> Iterator[_Test]:
    for name, changes in gate.changes_by_case.items():
        claims, runs = (case.claims, case.runs) if (case := gate.cases.get(name)) else ({}, ())
        for subject in dict.fromkeys(["case", "regret", *claims, *(change.subject for change in changes)]):
            own = [change for change in changes if change.subject == subject]
            test = _Test(f"gate.{name}", subject)
            if subject in claims:
                test = _of_claim(test.suite, claims[subject], may_fail=False)
            elif not (own or claims):
                continue
            failing = {change.kind for change in own if change.fails}
            status: Status = "error" if "error" in failing else "failure" if failing else test.status
            text = "\n".join(change.message for change in own) or test.text
            if subject == "case":
                text = "\n".join(filter(None, [text, *_notices(*runs)]))
            yield replace(test, status=status, text=text)


def _of_sweep(sweep: Sweep) -> Iterator[_Test]:
    statuses: dict[str, Status] = {"passed": "passed", "failed": "error", "waiting": "skipped"}
    for job in sweep.jobs:
        lines = [job.error or "It has not run yet."]
        if (run := job.result) is not None:
            lines = [
                run.verdict,
                *(claim.describe() for claim in run.values() if claim.fails),
                *_notices(run),
            ]
        yield _Test("jobs", job.name, statuses.get(job.status, "failure"), "\n".join(lines))


_DETAILS: dict[str, Callable[[Any], Iterator[_Test]]] = {
    "run": _of_run,
    "audit": _of_audit,
    "gate": _of_gate,
    "sweep": _of_sweep,
}


def _of_claim(
    suite: str, claim: ClaimResult, required: Collection[str] = (), *, may_fail: bool = True
) -> _Test:
    """Make the test of a claim. One that was not put to the test is skipped, never passed."""
    status: Status = "passed"
    if claim.outcome != "held":
        overdue = claim.id in required and claim.outcome != "violated"
        status = "failure" if overdue or (may_fail and claim.fails) else "skipped"
    figures = {"outcome": claim.outcome, "exercised": claim.exercised, "usage": claim.usage}
    return _Test(suite, claim.id, status, "" if status == "passed" else claim.describe(), figures)


def _notices(*runs: Result) -> list[str]:
    return [*dict.fromkeys(f"Notice: {notice}" for run in runs for notice in run.notices)]


def _counts(tests: list[_Test]) -> dict[str, str]:
    statuses: list[str] = [test.status for test in tests]
    return {"tests": str(len(tests))} | {name: str(statuses.count(one)) for name, one in _COUNTED.items()}


def _element(test: _Test) -> ElementTree.Element:
    """Make a test's element. Control characters are spelt out, since XML cannot hold most of them."""
    names = {"classname": printable(f"rposat.{test.suite}"), "name": printable(test.name)}
    element = ElementTree.Element("testcase", names)
    if known := {name: value for name, value in test.properties.items() if value is not None}:
        properties = ElementTree.SubElement(element, "properties")
        for name, value in known.items():
            ElementTree.SubElement(properties, "property", name=name, value=printable(str(value)))
    lines = [printable(line) for line in test.text.split("\n")]
    if test.status != "passed":
        ElementTree.SubElement(element, test.status, message=lines[0]).text = "\n".join(lines)
    elif test.text:
        ElementTree.SubElement(element, "system-out").text = "\n".join(lines)
    return element
