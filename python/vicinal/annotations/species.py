"""Which records of a file belong to the species of a study."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from vicinal.arrays import Indices, Mask
from vicinal.names import UNIPROT, Matcher

# NCBI's ids for the reference strains under which databases file the model organisms.
_STRAINS = {
    4932: (559292, 580240),  # budding yeast
    4896: (284812,),  # fission yeast
    562: (83333, 511145, 316407),  # Escherichia coli K-12
    1423: (224308,),  # Bacillus subtilis
    1773: (83332,),  # Mycobacterium tuberculosis
    287: (208964,),  # Pseudomonas aeruginosa
    210: (85962,),  # Helicobacter pylori
    5476: (237561,),  # Candida albicans
    5141: (367110,),  # Neurospora crassa
    162425: (227321,),  # Aspergillus nidulans
    5833: (36329,),  # Plasmodium falciparum
    44689: (352472,),  # Dictyostelium discoideum
    4530: (39947,),  # rice
}
_SPECIES_OF = {str(own): str(species) for species, listed in _STRAINS.items() for own in listed}
_ACCESSION = re.compile(rf"{UNIPROT}|\d{{4}}|Y[A-P][LR]\d{{3}}[CW]")


def place_in_species(
    matcher: Matcher,
    accessions: Sequence[str],
    by_name: Indices,
    taxa: Sequence[str | None],
    stated: Sequence[int] = (),
    *,
    names: Sequence[str | None],
) -> tuple[Indices, Mask]:
    """Each record's place, and whether it belongs. Human RAD51 must not pass for yeast's.

    An accession means one protein wherever it stands, so it also holds in a strain that nobody
    named. A name holds only in the ``stated`` species or, without any, in the one that fits best.
    """
    by_id = np.array([matcher.find(own) for own in accessions], dtype=np.int64)
    species = [_SPECIES_OF.get(taxon or "", taxon) for taxon in taxa]
    wanted = {_SPECIES_OF.get(str(taxon), str(taxon)) for taxon in stated}
    if not stated:
        fit: Counter[str] = Counter()
        for row in np.flatnonzero(by_id >= 0 if (by_id >= 0).any() else by_name >= 0).tolist():
            # Human and mouse share their symbols, and differ in how they capitalise them.
            is_exact = by_name[row] >= 0 and matcher.ids[by_name[row]] == names[row]
            fit[species[row] or ""] += 1 + is_exact
        wanted = set(sorted(fit.keys() - {""}, key=lambda taxon: (-fit[taxon], taxon))[:1])
    is_native = np.array([not own or not wanted or own in wanted for own in species], dtype=bool)
    places = np.where((by_id < 0) & (by_name >= 0) & is_native, by_name, by_id)
    for row in np.flatnonzero(~is_native & (by_id >= 0)).tolist():
        sure = filter(_ACCESSION.search, accessions[row].split(";"))
        is_native[row] = not stated or matcher.find(";".join(sure)) == by_id[row]
    return places, is_native


def foreign_reason(taxa: Sequence[str | None], stated: Sequence[int]) -> str:
    """Why records of these taxa are set aside. A study that states its own is told theirs."""
    commonest = [taxon for taxon, _ in Counter(filter(None, taxa)).most_common()]
    listed = ", ".join(commonest[:3] + ["..."] * (len(commonest) > 3))
    return f"of another species (taxon {listed})" if stated and listed else "of another species"
