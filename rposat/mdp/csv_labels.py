"""The ids in a CSV file, which are labels: numbers however they are formatted, or text."""

import math
import re
from contextlib import suppress

import numpy as np

from rposat.errors import InputError
from rposat.files import integer
from rposat.mdp.axes import Label
from rposat.mdp.csv_columns import Column
from rposat.mdp.outcomes import TERMINATED
from rposat.mdp.values import shown

# 3, 03, pandas' 3.0 and 3,000000, R's 1e+05, or NumPy's 3.000e+00.
_NUMERAL = re.compile(r"[+-]?[0-9]{1,30}(?:[.,][0-9]{0,30})?(?:[eE]\+[0-9]{2})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,]000")
# A missing value, as R, pandas, NumPy, Excel and databases write it.
_MISSING = frozenset({"NA", "<NA>", "NaN", "nan", "#N/A", "NULL"})


def read_states(states: Column, targets: Column, ended: np.ndarray) -> tuple[list[Label], list[np.ndarray]]:
    """The labels in order, and both columns as indices into them. An outcome that `ended` needs no target."""
    missing = _missing(states)
    _check_filled(states, missing)
    missing = {"", *_MISSING} - set(states.texts)
    _check_filled(targets, missing, unless=ended)
    return _labelled([states, targets], missing)


def read_actions(actions: Column) -> tuple[list[Label], np.ndarray]:
    _check_filled(actions, _missing(actions))
    labels, (indices,) = _labelled([actions], set())
    return labels, indices


def _missing(column: Column) -> set[str]:
    """Among numbers, NA is a missing value. Among names, it may be North America."""
    numeric = all(_NUMERAL.fullmatch(text) for text in column.texts if text and text not in _MISSING)
    return {"", *_MISSING} if numeric else {""}


def _check_filled(column: Column, missing: set[str], unless: np.ndarray | None = None) -> None:
    empty = column.parsed(missing.__contains__)
    for row in np.flatnonzero(empty if unless is None else empty & ~unless)[:1]:
        text = column.texts[column.codes[row]]
        fault = f"{shown(text)}, a missing value or a wildcard" if text else "empty"
        raise InputError(f"Line {column.lines[row]}: the {column.name} is {fault}.")


def _labelled(columns: list[Column], missing: set[str]) -> tuple[list[Label], list[np.ndarray]]:
    appearances = [
        (row, position, text)
        for position, column in enumerate(columns)
        for text, row in zip(column.texts, np.unique(column.codes, return_index=True)[1], strict=True)
    ]
    texts = [*dict.fromkeys(text for _, _, text in sorted(appearances) if text not in missing)]
    label_of = _whole_labels(texts, columns) or {text: text for text in _in_order(texts)}
    index = {label: i for i, label in enumerate(dict.fromkeys(label_of.values()))}
    return list(index), [
        column.parsed(lambda text: TERMINATED if text in missing else index[label_of[text]])
        for column in columns
    ]


def _whole_labels(texts: list[str], columns: list[Column]) -> dict[str, Label]:
    """Each text's number, in numeric order, if all are whole numbers."""
    if not all(map(_NUMERAL.fullmatch, texts)):
        return {}
    try:
        wholes = {text: integer("An id", text.replace(",", ".")) for text in texts}
    except InputError:
        return {}
    spelt: dict[int, str] = {}
    for text in filter(str.isdecimal, texts):
        if (other := spelt.setdefault(wholes[text], text)) != text:
            raise InputError(
                f"The ids {shown(other)} and {shown(text)} are the same number. "
                "Spell them alike, or put a letter before the ids if they differ."
            )
    for column in columns:  # A program formats a whole column alike.
        if any(map(str.isdecimal, column.texts)):
            for text in filter(_THOUSANDS.fullmatch, column.texts):
                raise InputError(f"The {column.name} {shown(text)} is ambiguous. Write ids with digits only.")
    return dict(sorted(wholes.items(), key=lambda item: item[1]))


def _in_order(texts: list[str]) -> list[str]:
    """Numeric order if all are numbers, else as they came."""
    with suppress(ValueError):
        reals = {text: float(text.replace(",", ".")) for text in texts}
        if all(map(math.isfinite, reals.values())):
            return sorted(texts, key=reals.__getitem__)
    return texts
