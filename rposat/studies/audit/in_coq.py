"""Have Coq check the proofs and chains that an audit has proved."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rposat.algebra import coq
from rposat.algebra.chain import ChainResult, ChainVersion
from rposat.errors import several
from rposat.studies.audit.judging import Gathered

Version = TypeVar("Version", bound=ChainVersion)
_OF_CHAINS = (
    " Coq takes a chain's setting and events as given. It does not check their chances, or any agent."
)


def checked_in_coq(gathered: Gathered, folder: Path) -> Gathered:
    """Export what was proved to the folder, and add what Coq makes of it. What it rejects is not proved."""
    paper, found = gathered.paper, gathered.chains
    proofs = [paper.all_proofs[id] for id, one in gathered.proofs.items() if one.outcome == "proved"]
    chains = {
        id: paper.all_chains[id]
        for id, one in found.results.items()
        if not (one.open or (one.as_printed and one.as_printed.open))
    }
    with paper.located():
        coq.write(proofs, chains, folder)  # even if nothing was proved, so that no earlier export stays
    counts = [several(len(some), noun) for some, noun in ((chains, "chain"), (proofs, "proof")) if some]
    written = " and ".join(counts)
    if not written:
        return replace(gathered, of_coq="Nothing was proved, so there was nothing to write for Coq.")
    if not coq.is_installed():
        said = f"Written for Coq, and not checked, as coqc or make is missing: {written}."
        return replace(gathered, of_coq=said)
    if not (rejected := coq.check(folder).rejected):
        results = dict(found.results) | {id: _with_coq(found.results[id]) for id in chains}
        said = f"Checked by Coq: {written}.{_OF_CHAINS if chains else ''}"
        return replace(gathered, chains=replace(found, results=results), of_coq=said)

    own, links, results = dict(gathered.proofs), dict(found.links), dict(found.results)
    for bad, why in rejected.items():
        for some in (own, links):
            lost = [id for id, one in some.items() if one.outcome == "proved" and bad in (id, *one.uses)]
            some |= {id: replace(some[id], outcome="undecided", detail=why) for id in lost}
        for id, one in results.items():
            results[id] = _without(one, bad, why, is_rejected=bad in (id, f"{id} as printed"))
    chains_left = replace(found, results=results, links=links)
    return replace(gathered, proofs=own, chains=chains_left, of_coq="\n".join(rejected.values()))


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
