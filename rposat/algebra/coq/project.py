"""Write exported proofs to a folder that `make` can build, and run Coq on it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextvars import Context
from dataclasses import dataclass
from importlib.resources import files as resources
from pathlib import Path
from textwrap import shorten

from rposat.algebra.chain import Chain
from rposat.algebra.coq.files import Files
from rposat.algebra.premise import require_each
from rposat.algebra.proof import Proof, shared_findings
from rposat.errors import InputError
from rposat.files import StrPath, make_folder, reading, replacing_files, write_text

# It has the file's name, so that a user's copy of a file is not taken for ours.
_MARK = "rposat wrote {}, and replaces it when it exports again."
_LIBRARY = ("Identities", "Support", "Numbers")
_ERROR = re.compile(r'File "\./(\w+)\.v", line (\d+),.*\n(Error:(?:.*\n)*?)(?=make|File "|\Z)')
_BUILT = ("{}.vo", "{}.vok", "{}.vos", "{}.glob", ".{}.aux")


@dataclass(frozen=True)
class CoqResult:
    """`rejected` maps the id of each proof or chain that Coq rejected to a sentence on where and why.

    What uses a rejected proof was not checked at all.
    """

    rejected: Mapping[str, str]

    @property
    def agreed(self) -> bool:
        return not self.rejected


def is_installed() -> bool:
    """Whether the programs that `check` runs, coqc and make, are on the PATH."""
    return all(map(shutil.which, ("coqc", "make")))


def refuse_other_files(folder: Path, names: Iterable[str] = ("Makefile", "_CoqProject")) -> None:
    """Raise InputError if an export would replace one of these files, and did not write it."""
    for name in names:
        if os.path.lexists(folder / name) and not _is_ours(folder / name):
            raise InputError(f"{folder / name} is not from an export, so it stays. Choose another folder.")


def write(proofs: Iterable[Proof], chains: Mapping[str, Chain], folder: StrPath) -> None:
    """Write the proofs, the chains and every lemma beneath them to the folder, as the Coq library `Exported`.

    A proof `a-b` is the theorem `a_b` of Link_a_b.v. A chain `c` is the theorem `c` of Chain_c.v, and its
    twin is `c_as_printed`. A file whose text is the same is left untouched, and those of an earlier export
    that this one lacks are removed. Raise InputError, before anything is written, if a proof or chain is not
    proved, if a step cannot be exported, or if a file that is in the way is not from an export.
    """
    folder, texts = Path(folder), Context().run(_texts, proofs, chains)
    refuse_other_files(folder, texts)
    make_folder(folder)
    outdated = [one for one in folder.glob("*.v") if one.name not in texts and _is_ours(one)]
    changed = [folder / name for name, text in texts.items() if _read(folder / name) != text]
    with replacing_files():
        # With its compiled form gone, Coq checks a changed file again whatever the clock says.
        for path in (one for one in (*outdated, *changed) if one.suffix == ".v"):
            for name in _BUILT:
                (folder / name.format(path.stem)).unlink(missing_ok=True)
        for path in outdated:
            path.unlink()
    for path in changed:
        write_text(path, texts[path.name])


def check(folder: StrPath) -> CoqResult:
    """Have Coq check, on every core, each file of an export. An earlier check counts for nothing.

    Raise InputError if the folder holds no export, or if Coq could not be run to the end.
    """
    makefile = Path(folder) / "Makefile"
    if not _is_ours(makefile):
        raise InputError(f"{folder} holds no export to Coq.")
    if not is_installed():
        raise InputError("To check an export, install Coq and make. Debian's packages are coq and make.")
    # An outer make could pass on a flag such as -n, under which nothing is checked.
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    command = [
        "make",
        "-s",
        "-B",
        "--keep-going",
        "--output-sync",
        "-f",
        "Makefile",
        f"-j{os.cpu_count() or 1}",
    ]
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    ids = {name: json.loads(id) for id, name in re.findall(r"^# (.*)\n(\w+)\.vo:", _read(makefile), re.M)}
    errors = {name: (line, said) for name, line, said in _ERROR.findall(done.stderr)}
    failed = re.findall(r"\*\*\* \[.*?(\w+)\.vo\]", done.stderr)
    # A file of our library that fails, or a coqc that is killed, says nothing about a proof.
    if done.returncode and not (failed and {*failed} <= errors.keys() & ids.keys()):
        raise InputError(f"Coq could not check {folder}: {shorten(done.stderr, 500)}")
    rejected = {}
    for name in sorted(failed):
        line, said = errors[name]
        said = re.sub(r"In environment\n.*?(?=^The term)", "", said, flags=re.DOTALL | re.MULTILINE)
        rejected[ids[name]] = f"Coq rejected {ids[name]}: {name}.v, line {line}: {shorten(said, 300)}"
    return CoqResult(rejected)


def _texts(proofs: Iterable[Proof], chains: Mapping[str, Chain]) -> dict[str, str]:
    """Return the text of each file, by its name."""
    exported, proofs = Files(), [*proofs]
    require_each("What is exported as a proof", proofs, Proof, "a function under @proof or @link")
    require_each("What is exported as a chain", chains.values(), Chain, "a Chain")
    with shared_findings():
        for id, chain in chains.items():
            exported.add_chain(id, chain)
        for proof in proofs:
            exported.add_proof(proof)
    own = {name: resources(__package__).joinpath(f"{name}.v").read_text("utf-8") for name in _LIBRARY}
    modules = own | exported.texts
    rules = [f"all: {' '.join(f'{name}.vo' for name in modules)}", ".PHONY: all"]
    rules.append("%.vo: %.v\n\tcoqc -q -noglob -Q . Exported $<")
    for name, text in modules.items():
        needs = " ".join(
            re.findall(r"^From Exported Require (?:Import |Export )?(.*)\.$", text, re.MULTILINE)
        ).split()
        if name in exported.about:
            rules.append(f"# {json.dumps(exported.about[name])}")
        rules.append(" ".join([f"{name}.vo:", *(f"{one}.vo" for one in needs)]))
    texts = {f"{name}.v": f"(* {_MARK.format(f'{name}.v')} *)\n{text}" for name, text in modules.items()}
    lists = {"_CoqProject": ["-Q . Exported", *texts], "Makefile": rules}
    return texts | {name: "\n".join([f"# {_MARK.format(name)}", *lines, ""]) for name, lines in lists.items()}


def _read(path: Path) -> str:
    """Return the text of a file, or no text if there is no such file."""
    with reading(path):
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _is_ours(path: Path) -> bool:
    return _MARK.format(path.name) in _read(path).partition("\n")[0]
