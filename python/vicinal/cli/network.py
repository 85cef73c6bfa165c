from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from vicinal.cli import options
from vicinal.cli.options import argument, flag, switch

# Typer takes no list of literals.
_Prior = StrEnum("_Prior", ["hubs", "sparse", "low-degree", "triangles", "trees", "modules"])


def network(
    matrix: Annotated[Path, argument("MATRIX", "Genes by samples.")],
    out: Annotated[Path, flag("DIR", "The folder for the results.")],
    method: Annotated[
        Literal["greedy", "anneal", "gibbs", "metropolis", "hybrid"],
        flag(
            "NAME",
            "greedy or anneal for the likeliest network; gibbs, metropolis or hybrid for "
            "each edge's probability.",
        ),
    ] = "greedy",
    genes_in: options.GenesIn = "auto",
    id_column: options.IdColumn = None,
    columns: options.Columns = None,
    ignore: options.IgnoredColumns = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    sheet: options.Sheet = None,
    layer: options.Layer = None,
    missing: options.Missing = None,
    correlation_of: Annotated[
        int | None, flag("N", "MATRIX holds correlations, of this many samples.", min=5)
    ] = None,
    treat_as: options.TreatAs = "auto",
    samples: options.Samples = None,
    remove: options.Remove = None,
    top_genes: options.TopGenes = None,
    rank: Annotated[
        bool | None, switch("--rank/--no-rank", "Use ranks; by default, if the data call for it.")
    ] = None,
    correlated: Annotated[
        bool | None,
        switch(
            "--correlated/--independent",
            "Take out what the samples share; by default, if they prove to be correlated.",
        ),
    ] = None,
    regulators: Annotated[
        Path | None, flag("FILE", "A list of regulators, whose targets are then ranked.")
    ] = None,
    annotations: Annotated[
        Path | None, flag("FILE", "Terms to judge and colour by: GAF, GMT, or genes and terms.")
    ] = None,
    ontology: Annotated[
        Path | None, flag("FILE", "An OBO file, to name and propagate terms.")
    ] = None,
    prior: Annotated[
        list[_Prior] | None,
        flag(
            "NAME",
            "hubs (the default), sparse, low-degree, triangles, trees or modules. Repeatable.",
        ),
    ] = None,
    prior_odds: Annotated[
        Path | None,
        flag("RUN_OR_FILE", "A `vicinal predict` run, or pairs with a column probability or odds."),
    ] = None,
    prior_strength: Annotated[
        float, flag("X", "How much likelier an edge is between proteins that interact.")
    ] = 50.0,
    force: Annotated[Path | None, flag("FILE", "Pairs that are always edges.")] = None,
    forbid: Annotated[Path | None, flag("FILE", "Pairs that are never edges.")] = None,
    modules: Annotated[Path | None, flag("FILE", "Genes and their known modules.")] = None,
    max_degree: Annotated[int | None, flag("N", "The most edges of one gene.", min=1)] = None,
    edge_cost: Annotated[
        float | None, flag("X", "The log-odds charged for each edge; higher is sparser.")
    ] = None,
    graph: Annotated[
        Path | None, flag("FILE", "Fit these edges, and search for no others.")
    ] = None,
    compare: Annotated[
        list[Path] | None, flag("FILE", "Give the log-probability of these edges too. Repeatable.")
    ] = None,
    bootstrap: Annotated[int, flag("N", "Resamples for each edge's stability.", min=0)] = 0,
    path: Annotated[bool, switch("--path", "Also write networks from sparse to dense.")] = False,
    chains: Annotated[int, flag("N", "Chains of annealing or of a sampler.", min=2)] = 4,
    sweeps: Annotated[
        int | None, flag("N", "Sweeps of each chain; by default, until they agree.", min=4)
    ] = None,
    inverse: Annotated[
        Literal["low-rank", "jacobi"], flag("NAME", "low-rank, or jacobi as on the poster.")
    ] = "low-rank",
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Find which genes are directly coupled, in an expression matrix."""
    from vicinal.network import GaussianNetwork, NetworkPrior
    from vicinal.workflows.network import PriorFiles, infer_network

    model = GaussianNetwork(
        method,
        NetworkPrior.of([*map(str, prior or ())] or "hubs", max_degree=max_degree),
        inverse,
        correlated_samples="auto" if correlated is None else correlated,
        rank_transform="auto" if rank is None else rank,
        edge_cost="auto" if edge_cost is None else edge_cost,
        n_chains=chains,
        n_sweeps=sweeps or "auto",
        n_jobs=threads,
        random_state=seed,
    )
    return infer_network(
        matrix,
        out,
        model,
        knowledge=PriorFiles(force, forbid, modules, prior_odds, prior_strength),
        regulators=regulators,
        annotations=annotations,
        ontology=ontology,
        graph=graph,
        compare=compare or (),
        n_resamples=bootstrap,
        with_path=path,
        correlation_samples=correlation_of,
        top_genes=top_genes,
        treat_as=treat_as,
        samples=samples,
        remove=remove or (),
        genes_in=genes_in,
        id_column=id_column,
        columns=columns or (),
        ignore=ignore or (),
        keep=options.cells_by_column(keep),
        drop=options.cells_by_column(drop),
        sheet=sheet,
        layer=layer,
        missing=missing or (),
    )
