"""Have Coq check the proofs and chains that an audit has proved."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rposat.algebra import coq
from rposat.algebra.chain import ChainResult, ChainVersion
from rposat.errors import InputError, several
from rposat.studies.audit.judging import Gathered

Version = TypeVar("Version", bound=ChainVersion)


def checked_in_coq(gathered: Gathered, folder: Path) -> Gathered:
    """Export what was proved to the folder, and add what Coq makes of it. What it rejects is not proved."""
    paper, found = gathered.paper, gathered.chains
    proofs = [paper.all_proofs[id] for id, one in gathered.proofs.items() if one.outcome == "proved"]
    chains = {
        id: paper.all_chains[id]
        for id, one in found.results.items()
        if not (one.open or (one.as_printed and one.as_printed.open))
    }
    if not (proofs or chains):
        return replace(gathered, of_coq="Nothing was proved, so there was nothing to write for Coq.")
    with paper.located():
        coq.write(proofs, chains, folder)
    written = " and ".join(
        several(len(some), noun) for some, noun in ((chains, "chain"), (proofs, "proof")) if some
    )
    if not coq.is_installed():
        return replace(
            gathered, of_coq=f"Written for Coq, and not checked, as coqc or make is missing: {written}."
        )
    answer = coq.check(folder)
    if answer.agreed:
        results = found.results | {id: _with_coq(found.results[id]) for id in chains}
        scope = (
            " Coq takes a chain's setting and events as given, and not the events' chances." if chains else ""
        )
        said = f"Checked by Coq: {written}.{scope}"
        return replace(gathered, chains=replace(found, results=results), of_coq=said)

    rejected, why = answer.rejected.removesuffix(" as printed"), str(answer)
    if rejected not in {*gathered.proofs, *found.links, *chains}:
        raise InputError(f"This version of Coq cannot check the export. {why}")
    own, links = (
        {
            id: replace(one, outcome="undecided", detail=why) if rejected in (id, *one.uses) else one
            for id, one in some.items()
        }
        for some in (gathered.proofs, found.links)
    )
    results = {id: _without(one, rejected, why, id == rejected) for id, one in found.results.items()}
    return replace(gathered, proofs=own, chains=replace(found, results=results, links=links), of_coq=why)


def _with_coq(version: Version) -> Version:
    if isinstance(version, ChainResult) and version.as_printed:
        version = replace(version, as_printed=_with_coq(version.as_printed))
    return replace(version, checked_by=(*version.checked_by, "coq"))


def _without(version: Version, link: str, why: str, is_rejected: bool) -> Version:
    """Leave a step open in each version of a chain that Coq rejected, or that uses a link that it did."""
    if isinstance(version, ChainResult) and version.as_printed:
        version = replace(version, as_printed=_without(version.as_printed, link, why, is_rejected))
    if not (is_rejected or link in version.links):
        return version
    return replace(version, verdict="undecided", open=(*version.open, why), as_stated=False, checked_by=())
