"""The finished jobs of a sweep: a file for each, named after everything that its result depends on."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rposat.errors import InputError
from rposat.files import make_folder, read_json, write_text
from rposat.running.edition import edition
from rposat.studies.suites.case_jobs import digest

FORMAT = 1


def job_key(identity: str, contents: str) -> str:
    # A release of NumPy may change what a seed draws.
    return digest(str(FORMAT), edition(), np.__version__, identity, contents)[:32]


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        make_folder(folder)

    def load(self, key: str) -> dict[str, Any] | None:
        """The run's document. A file that is missing, damaged or of another format means running it again."""
        try:
            stored = read_json(self._folder / f"{key}.json")
        except InputError:
            return None
        result = stored.get("result") if isinstance(stored, dict) else None
        return result if stored == _sealed(key, result) else None

    def save(self, key: str, result: dict[str, Any]) -> None:
        write_text(self._folder / f"{key}.json", json.dumps(_sealed(key, result), allow_nan=False) + "\n")


def _sealed(key: str, result: Any) -> dict[str, Any]:
    checksum = digest(key, json.dumps(result, sort_keys=True))
    return {"format": FORMAT, "document": "sweep-job", "checksum": checksum, "result": result}
