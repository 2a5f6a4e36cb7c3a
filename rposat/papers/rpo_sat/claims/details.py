"""What a violation of line 8 or lines 18–19 says, beside its two sides. Each takes the violated index."""

from contextlib import suppress
from dataclasses import replace

from rposat.errors import InputError
from rposat.papers.rpo_sat.claims.evidence import Evidence
from rposat.papers.rpo_sat.claims.step import step_at


def bonus_detail(run: Evidence, index: tuple[int, ...]) -> str:
    cell, t, scale = index[:-1], index[-1], run.settings.bonus_scale
    n, classic = run.model.n[index], run.model.classic[index]
    winner = "u" if run.model.bonus[index] < classic else "the classic bonus"
    sentences = [f"Here n = {n:,.0f}, and {winner} wins the minimum."]
    with suppress(InputError):  # the MDP is too large to take apart cell by cell
        step = replace(step_at(run, t, run.v_ref_before[..., t]), least_count=1)
        terms = (step.term_i, step.term_ii, step.term_iii, step.term_iv, step.u)
        i, ii, iii, iv, u = (f"{term[cell]:.6g}".replace("nan", "undefined") for term in terms)
        sentences.append(f"Term (i) is {i}, (ii) is {ii}, (iii) is {iii} and (iv) is {iv}, so u is {u}.")
    sentences.append(f"The classic bonus is {classic:.6g}.")
    if scale != 1:
        sentences.append(f"The winner is then multiplied by bonus_scale = {scale:g}.")
    return " ".join(sentences)


def reference_detail(run: Evidence, index: tuple[int, ...]) -> str:
    n, threshold = run.references.visits[index], run.constants.C0 * run.k[index[-1]] ** 0.5
    owed = "becomes the mean of V over those visits" if run.references.fires[index] else "stays as it was"
    return f"Here n = {n:,.0f} and the threshold C₀√k is {threshold:,.10g}, so V^ref {owed}."
