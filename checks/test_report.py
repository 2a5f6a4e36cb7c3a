"""The report of the whole audit."""

from checks.papers import STATEMENTS
from rposat.report.page.render import html, page_for
from tests.report.pages import assert_self_contained


def test_the_report_is_one_small_file_with_every_statement_and_bound(audit):
    parsed = assert_self_contained(html(page_for(audit.to_json(), where="the audit")))
    for number, id in enumerate(STATEMENTS, start=1):
        verdict = audit.statements[id].verdict
        assert verdict in parsed.text[f"node-{number}"]
        assert verdict in parsed.text[f"statement-{id}"][:40]
    for id in ("sandwich", "event-f4", "sat-sum", "reference-bound", "omd-regret", "regret-bound"):
        assert f"plot-{id}" in parsed.ids
