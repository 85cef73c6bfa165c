"""The tables that known programs write, described as data. docs/formats.md lists them.

Each text is a regular expression for a whole heading. Case does not count, and a blank stands for
any punctuation or none, since R and others rewrite ``LFQ intensity A`` as ``LFQ.intensity.A``.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

DECOYS, CONTAMINANTS = "decoys", "contaminants"

NO_GENES = {
    # HTSeq's, with the X that R puts first and without the underscores of old versions; STAR's
    "tallies": r"(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)$",
    DECOYS: r"REV__|DECOY_|(rev|reverse|decoy)_((sp|tr)\||contam_|[A-Z]\d[A-Z\d]{3}\d)",
    CONTAMINANTS: r"CON__|contam_|cRAP-|(sp\|)?Cont_[A-Z]\d[A-Z\d]{3}\d",
    "standards": r"(Biognosys\|)?iRT([-_ ](?i:protein|kit)|$)",
}
"""How the ids of such rows begin, in a table of any layout. Here case counts."""


@dataclass(frozen=True)
class MatrixLayout:
    """What the columns of one program's table mean.

    Attributes
    ----------
    marks
        The headings by which it is known; it must have them all.
    ids, symbols
        The columns that name a row, and those that name its gene. The first that is there is used.
    quantities
        Kinds of measurement, of which the first that has values is used. Where there is none, the
        columns are judged as in any table.
    others
        The columns that are never measurements.
    flags
        Why a row is set aside, the column that says so, and what its cell then holds.
    runs
        In a long table, the columns that may name a row's sample; the first that is there is used.
    replicates
        The column that says which repeat of all the samples a row holds.
    missing
        Its own spellings of a gap.
    is_unordered
        Whether its samples stand in the order of text (1, 10, 2), or in none.
    """

    name: str
    marks: Sequence[str]
    ids: Sequence[str] = ()
    symbols: Sequence[str] = ()
    quantities: Sequence[str] = ()
    others: str = "(?!)"
    flags: Sequence[tuple[str, str, str]] = ()
    runs: Sequence[str] = ()
    replicates: str = "(?!)"
    missing: Sequence[str] = ()
    is_unordered: bool = False


_YES = r"(?i)^(\+|true|1|1\.0)$"
_MAXQUANT_IDS = ["Majority protein IDs", "Protein IDs"]
_MAXQUANT_FLAGS = [
    (DECOYS, "Reverse|Decoy", _YES),
    (CONTAMINANTS, "(Potential )?contaminant", _YES),
    ("identified only by site", "Only identified by site", _YES),
]
_CHROMOSOME = "(X )?(chr|chrom|chromosome|seqnames?)"

PLAIN = MatrixLayout("", [])
PERSEUS = MatrixLayout(
    "Perseus",
    marks=[r"[CNTM]:\s.*"],
    ids=[*_MAXQUANT_IDS, "Protein Group", "PG Protein Groups", "Protein ID", r"T:\s.*"],
    symbols=["Gene names?|(PG )?Genes?"],
    quantities=[".*"],
    others=r"[CNTM]:\s.*",
    flags=_MAXQUANT_FLAGS,
    is_unordered=True,
)
LAYOUTS = [
    PERSEUS,
    MatrixLayout(
        "MaxQuant",
        marks=[
            "|".join(_MAXQUANT_IDS),
            "Majority protein IDs|Reverse|(Potential )?contaminant|Razor unique peptides"
            "|(LFQ intensity|Reporter intensity|Intensity|iBAQ|Ratio H L) .+",
        ],
        ids=_MAXQUANT_IDS,
        symbols=["Gene names"],
        quantities=[
            r"Reporter intensity corrected \d+[\W_].+",
            r"Reporter intensity corrected \d+",
            r"Reporter intensity \d+[\W_].+",
            r"Reporter intensity \d+",
            "LFQ intensity .+",
            "Ratio H L normalized .+",
            "Ratio H L .+",
            "Ratio M L normalized .+",
            "Ratio M L .+",
            "Intensity .+",
            "iBAQ .+",
            "MS MS count .+",
        ],
        others="(Intensity|iBAQ)( [LMH])?|iBAQ peptides|MS MS count|Ratio [HM] [LM]( normalized)?"
        "|Ratio [HM] [LM] (variability|count|iso count|type).*",
        flags=_MAXQUANT_FLAGS,
        is_unordered=True,
    ),
    MatrixLayout(
        "FragPipe",
        marks=[
            "Protein ID",
            "Protein Probability|(Combined|Summarized) .+|.+ (Max LFQ Intensity|Spectral Count)",
        ],
        ids=["Protein ID"],
        symbols=["Gene( Names)?"],
        quantities=[
            ".+ Max LFQ Intensity",
            "(?!.* Max LFQ ).+ Razor Intensity",
            "(?!.*( Max LFQ| Unique| Total| Razor) Intensity$).+ Intensity",
            ".+ Razor Spectral Count",
            "(?!.*( Unique| Total| Razor) Spectral Count$).+ Spectral Count",
            ".+ Total Intensity",
            ".+ Total Spectral Count",
        ],
        others="(Combined|Summarized) (Total |Unique |Razor )?(Spectral Count|Peptides)"
        "|(Total |Unique |Razor )?(Intensity|Spectral Count)",
        flags=[(DECOYS, "Protein", "^rev_"), (CONTAMINANTS, "Protein", "^contam_")],
        is_unordered=True,
    ),
    MatrixLayout(
        "FragPipe's TMT-Integrator",
        marks=["Index", "NumberPSM", "ReferenceIntensity"],
        ids=["Index"],
        symbols=["Gene"],
        others="NumberPSM|MaxPepProb|ReferenceIntensity|Protein.*|Entry Name|Organism"
        "|Indistinguishable Proteins",
    ),
    MatrixLayout(
        "DIA-NN",
        marks=["Protein Group", "Run|File Name", "PG (Max LFQ|Normalised|Quantity)"],
        ids=["Protein Group"],
        symbols=["Genes"],
        quantities=["PG Max LFQ", "PG Normalised", "PG Quantity"],
        flags=[(DECOYS, "Decoy", _YES)],
        runs=["Run", "File Name"],
        is_unordered=True,
    ),
    MatrixLayout(
        "DIA-NN",
        marks=[r"Protein\.Group|N Proteotypic Sequences|First Protein Description"],
        ids=["Protein Group", "Genes"],
        symbols=["Genes"],
        others="Protein (Ids|Names)|First Protein Description|N (Proteotypic )?Sequences"
        "|Proteotypic|(Stripped|Modified) Sequence|Precursor (Charge|Id)",
        is_unordered=True,
    ),
    MatrixLayout(
        "Spectronaut",
        marks=["PG Protein (Groups|Accessions)|PG Genes"],
        ids=["PG Protein Groups", "PG Protein Accessions", "PG Genes"],
        symbols=["PG Genes"],
        quantities=[
            f"(.+ )?PG {own}" for own in ("Quantity", "MS2Quantity", "MS1Quantity", "IBAQ")
        ],
        flags=[(DECOYS, "EG IsDecoy", _YES)],
        runs=["R File Name", "R Label"],
        missing=["Filtered"],
        is_unordered=True,
    ),
    MatrixLayout(
        "featureCounts",
        marks=["Geneid", "Length"],
        ids=["Geneid"],
        others="Chr|Start|End|Strand|Length",
    ),
    MatrixLayout(
        "BED",
        marks=[_CHROMOSOME, "(chrom )?start", "(chrom )?end"],
        ids=["phenotype id|pid", "gene id|target id|id", "name|gene", "gene name|symbol"],
        others=f"{_CHROMOSOME}|(chrom )?(start|end)|strand|strd|score|length|width|gid|group id",
    ),
    MatrixLayout(
        "the WGCNA tutorial",
        marks=["substanceBXH"],
        ids=["substanceBXH"],
        symbols=["gene symbol"],
        others="LocusLinkID|ProteomeID|cytogeneticLoc|CHROMOSOME|(Start|End) Position",
    ),
    MatrixLayout(
        "MSblender", marks=["Prot ID", "Total Count"], ids=["Prot ID"], others="Total Count"
    ),
    MatrixLayout(
        "PrInCE",
        marks=[
            "(Major(ity)? )?(protein|gene|uniprot)s?( (id|group|name)s?)?|accession",
            "Replicate",
        ],
        replicates="Replicate",
    ),
]


def layout_of(names: Sequence[str]) -> MatrixLayout:
    """The first layout whose marks are all among the headings."""
    # Every program has its marks near an end, and a table may have 500,000 columns.
    names = [*names[:100], *names[100:][-100:]]
    return next((own for own in LAYOUTS if all(named(names, mark) for mark in own.marks)), PLAIN)


def named(names: Iterable[str], pattern: str) -> list[str]:
    """The headings that a pattern of this module describes."""
    return list(filter(heading(pattern).fullmatch, names))


def first_named(names: Sequence[str], patterns: Iterable[str]) -> str | None:
    return next((name for pattern in patterns for name in named(names, pattern)), None)


@cache
def heading(pattern: str) -> re.Pattern[str]:
    # Next to any text there must be punctuation, or `Intensity .+` would take `Intensity10`.
    spaced = pattern.replace(" .+", r"[\W_].+").replace(".+ ", r".+[\W_]").replace(" ", r"[\W_]*")
    return re.compile(rf"(?:[CNTM]:\s|#)?(?:{spaced})", re.IGNORECASE)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """``F2`` before ``F10``. The ``[3]`` that Spectronaut puts first is no part of a name."""

    def parts(name: str) -> list[str | float]:
        if re.fullmatch(r"-?\d+(\.\d+)?", name):
            return ["", float(name)]
        split = re.split(r"(\d+)", re.sub(r"^(\[\d+\] |X\.\d+\.\.)", "", name).lower())
        return [float(part) if place % 2 else part for place, part in enumerate(split)]

    return sorted(names, key=parts)
