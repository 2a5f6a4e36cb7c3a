"""An MDP from a CSV file with a row for each outcome."""

import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np

from rposat.errors import InputError
from rposat.files import integer, located, read_text
from rposat.mdp.csv_columns import Column, Sheet, read_sheet
from rposat.mdp.csv_labels import read_actions, read_states
from rposat.mdp.csv_numbers import check_currency, decimal_mark, read_number
from rposat.mdp.csv_wildcards import refuse_wildcards
from rposat.mdp.limits import MAX_HORIZON
from rposat.mdp.model import MDP
from rposat.mdp.outcomes import TERMINATED, Outcomes, read_outcomes
from rposat.mdp.values import flag, listed, shown


def load_csv(path: str, horizon: Any) -> MDP:
    text = read_text(path)
    with located(path):
        sheet = read_sheet(unicodedata.normalize("NFC", text))  # An accent has two encodings.
        table = _outcomes(sheet)
        strays = refuse_wildcards(table, sheet.columns["state"].lines)
        start = table.state_labels[table.states[0]]
        mdp = read_outcomes(table, horizon=horizon, start=start)
    ignored = [f"Columns that were ignored: {listed(sheet.ignored)}."] if sheet.ignored else []
    return replace(mdp, notices=(*ignored, *strays, *mdp.notices))


def _outcomes(sheet: Sheet) -> Outcomes:
    columns = sheet.columns
    ended = np.zeros(len(columns["state"].codes), dtype=bool)
    if "terminated" in columns:
        ended = columns["terminated"].parsed(lambda text: flag(text or "no", "terminated"))
    state_labels, (states, targets) = read_states(columns["state"], columns["next_state"], ended)
    action_labels, actions = read_actions(columns["action"])

    chance, payoff = columns["probability"], columns.get("reward") or columns["cost"]
    check_currency(payoff.texts, payoff.name)
    mark = decimal_mark([*chance.texts, *payoff.texts], sheet.delimiter)
    return Outcomes(
        state_labels,
        action_labels,
        states,
        actions,
        np.where(ended, TERMINATED, targets),
        # No probability is in the thousands, so "1,000" can only be 1.
        chance.parsed(lambda text: read_number(text, chance.name, "," if "," in text else ".")),
        payoff.parsed(lambda text: read_number(text, payoff.name, mark)),
        maximises=payoff.name == "reward",
        steps=_steps(columns["step"]) if "step" in columns else None,
    )


def _steps(column: Column) -> np.ndarray:
    """Steps counted from 0, whether the file counts from 0 or from 1."""

    def parse(text: str) -> int:
        if not 0 <= (step := integer("the step", text.replace(",", "."))) <= MAX_HORIZON:
            raise InputError(f"the step must be from 0 to {MAX_HORIZON:,}, not {shown(text)}.")
        return step

    steps = column.parsed(parse)
    first = min(steps.min(), 1)
    for missing in np.setdiff1d(np.arange(first, steps.max()), steps)[:1]:
        raise InputError(f"There are rows for step {steps.max()}, but none for step {missing}.")
    return steps - first
