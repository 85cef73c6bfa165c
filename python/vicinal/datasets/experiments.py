"""Mass spectrometry of a simulated cell. Any two members of a complex truly interact."""

import numpy as np
import polars as pl

from vicinal.arrays import Floats, Indices, Mask
from vicinal.datasets.cell import Cell, pairs_within, simulate_cell
from vicinal.datasets.simulated import SimulatedStudy, simulated_ids
from vicinal.errors import Span, check_choice

_KNOWN_SHARE = 0.4


def simulate_cofractionation(
    n_proteins: int = 1200,
    *,
    n_experiments: int = 4,
    n_fractions: int = 50,
    signal: bool = True,
    seed: int = 0,
) -> SimulatedStudy:
    """Separations in duplicate, whose fractions differ in yield, and which miss faint proteins.

    Parameters
    ----------
    n_proteins, n_experiments, n_fractions
        The size of the cell and of the experiments.
    signal
        Without it, every protein elutes by itself.
    seed
        The same seed gives the same study.

    Examples
    --------
    >>> simulate_cofractionation(200, n_fractions=20).tables["experiment_1"].width
    21
    """
    check_choice("n_proteins", n_proteins, [Span(100, whole=True)])
    rng = np.random.default_rng(seed)
    cell, ids = simulate_cell(n_proteins, rng), simulated_ids(n_proteins)
    places, tables = np.linspace(0, 1, n_fractions), {}
    for number in range(n_experiments):
        if number % 2 == 0:
            peaks = np.zeros((n_proteins, n_fractions))
            # Each protein has a peak with its complex, and some have a second one of their own.
            for owners, height in (
                (cell.module if signal else np.arange(n_proteins), np.ones(n_proteins)),
                (np.arange(n_proteins), rng.random(n_proteins) * (rng.random(n_proteins) < 0.3)),
            ):
                apexes, widths = rng.beta(2, 2, n_proteins), rng.uniform(0.02, 0.05, n_proteins)
                distances = (places - apexes[owners, None]) / widths[owners, None]
                peaks += height[:, None] * np.exp(-(distances**2) / 2)
        values = 10 ** cell.log_abundance[:, None] * peaks * rng.lognormal(0, 0.2, n_fractions)
        values *= rng.lognormal(0, 0.15, values.shape)
        values[values < rng.lognormal(np.log(60), 0.5, values.shape)] = 0
        fractions = {f"F{at + 1}": column for at, column in enumerate(values.round().T.astype(int))}
        is_seen = values.any(axis=1) & (rng.random(n_proteins) < 0.9)
        table = pl.DataFrame({"protein": ids, **fractions})
        tables[f"experiment_{number + 1}"] = table.filter(is_seen)
    is_tested = np.full(n_proteins, signal)
    n_pairs = n_proteins * (n_proteins - 1) // 2
    return _study(cell, tables, is_tested, n_pairs, "cofractionation.toml", rng)


def simulate_purifications(
    n_proteins: int = 1200,
    *,
    n_baits: int = 30,
    n_replicates: int = 3,
    n_controls: int = 6,
    n_batches: int = 1,
    control_depth: float = 1,
    sticky: float = 0,
    intensities: bool = False,
    signal: bool = True,
    seed: int = 0,
) -> SimulatedStudy:
    """Spectral counts over a background of abundant and sticky proteins, in runs of uneven depth.

    Parameters
    ----------
    n_proteins, n_baits, n_replicates, n_controls
        The size of the cell and of the experiment.
    n_batches
        Each batch has some of the baits and controls, and its own background and contaminants.
    control_depth
        How much material a control has, against a bait's run.
    sticky
        The share of the proteins that come with every bait, and with no control.
    intensities
        Whether to give intensities above a detection limit, instead of counts.
    signal
        Without it, a bait brings down nothing but itself and the background.
    seed
        The same seed gives the same study.

    Examples
    --------
    >>> simulate_purifications(200, n_baits=4).tables["design"].shape
    (18, 3)
    """
    check_choice("n_proteins", n_proteins, [Span(100, whole=True)])
    rng = np.random.default_rng(seed)
    cell, ids = simulate_cell(n_proteins, rng), simulated_ids(n_proteins)
    in_complexes = np.flatnonzero(np.bincount(cell.module)[cell.module] > 1)
    check_choice("n_baits", n_baits, [Span(1, len(in_complexes), whole=True)])
    baits = np.sort(rng.choice(in_complexes, n_baits, replace=False))
    background = 10 ** (cell.log_abundance - 3.8) * rng.lognormal(0, 1, n_proteins)
    batches, stuck = background[None], np.zeros(n_proteins)
    if n_batches > 1:
        shape = (n_batches, n_proteins)
        batches = background * rng.lognormal(0, 0.4, shape) + _some(0.01, shape, rng)
    if sticky:
        stuck = _some(sticky, (n_proteins,), rng)
    design, means = [], []
    for turn, bait in enumerate(baits.tolist()):
        is_partner = (cell.module == cell.module[bait]) & signal
        own = batches[turn % n_batches] + stuck + is_partner * rng.lognormal(2.3, 0.9, n_proteins)
        own[bait] += 100
        design += [(f"{ids[bait]}_{k + 1}", ids[bait], "T") for k in range(n_replicates)]
        means += [own] * n_replicates
    design += [(f"control_{k + 1}", "GFP", "C") for k in range(n_controls)]
    means += [control_depth * batches[turn % n_batches] for turn in range(n_controls)]
    depths = rng.lognormal(0, 0.3, (len(means), 1))
    amounts = depths * means * rng.gamma(8, 1 / 8, (len(means), n_proteins))
    if intensities:
        counts = np.rint(1e5 * amounts * (amounts > rng.lognormal(0, 0.5, amounts.shape)))
    else:
        counts = rng.poisson(amounts)
    runs, preys = np.nonzero(counts)
    listed = pl.DataFrame(design, ["run", "bait", "type"], orient="row")
    rows = listed[runs].select("run", "bait", prey=ids[preys], count=counts[runs, preys])
    is_tested = np.isin(np.arange(n_proteins), baits) & signal
    tables = {"interactions": rows, "design": listed}
    return _study(cell, tables, is_tested, n_baits * n_proteins, "purifications.toml", rng)


def _some(share: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """A few spectra of this share of the proteins."""
    return (rng.random(shape) < share) * rng.lognormal(2, 0.7, shape)


def _study(
    cell: Cell,
    tables: dict[str, pl.DataFrame],
    is_tested: Mask,
    n_pairs: int,
    template: str,
    rng: np.random.Generator,
) -> SimulatedStudy:
    """The truth is the pairs within complexes of which a protein was tested."""
    ids, pairs = simulated_ids(len(cell)), pairs_within(cell.module)
    pairs = pairs[is_tested[pairs].any(axis=1)]
    truth = pl.DataFrame({"protein_a": ids[pairs[:, 0]], "protein_b": ids[pairs[:, 1]]})
    is_known = (np.bincount(cell.module) > 1) & (rng.random(cell.module.max() + 1) < _KNOWN_SHARE)
    members: Indices = np.flatnonzero(is_known[cell.module])
    complexes = [f"complex {module + 1}" for module in cell.module[members]]
    tables["known_complexes"] = pl.DataFrame({"protein": ids[members], "complex": complexes})
    return SimulatedStudy(tables, truth, max(len(pairs), 1) / n_pairs, template)
