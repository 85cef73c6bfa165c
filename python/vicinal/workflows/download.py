"""Download a real study and write its study file."""

from dataclasses import dataclass
from pathlib import Path

from vicinal.datasets.downloads import HOST, RemoteFile, packaged_text, remote_files
from vicinal.datasets.simulated import STUDY_FILE
from vicinal.io.atomic import StrPath, replacing
from vicinal.runtime import report_progress
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.summary import Summary

_TERMS = """\
These files belong to their authors, and the terms of the original databases and journals apply.
Some of the repositories that hold the copies state no licence. Please cite the publications below,
and for the files from DataFusion4NetBio also Qi et al. 2006 (Proteins 63:490), as its author asks.
"""


@dataclass(frozen=True)
class DownloadSummary(Summary):
    """The study file, and whom to credit for each file that it reads."""

    study_file: Path
    credits: dict[str, str]

    def lines(self) -> list[str]:
        return [
            f"{len(self.credits)} files are in {self.study_file.parent}, their hashes checked:",
            *(f"  {credit}" for credit in self.credits.values()),
            "CREDITS.txt says where each came from. Next:",
            f"  vicinal predict {self.study_file} --out run",
        ]


def download(study: str, out: StrPath, *, mirror: str | None = None) -> DownloadSummary:
    """Fetch the files of ``study`` into ``out``. Run again, it fetches only what is lacking.

    Parameters
    ----------
    study, out
        The name of a published study, and the folder for its files.
    mirror
        The address of a server that has the files as ``OWNER/REPOSITORY/COMMIT/PATH``.

    Examples
    --------
    >>> download("yeast", "yeast")  # doctest: +SKIP
    """
    wanted, host = remote_files(study), mirror or HOST
    with claim_folder(out, "download") as folder:
        for done, remote in enumerate(wanted, start=1):
            remote.fetch(folder.keep(remote.file), host)
            report_progress("Downloading", done, len(wanted))
        with replacing(folder.file("CREDITS.txt")) as scratch:
            scratch.write_text("\n".join([_TERMS, *map(_credit, wanted)]), encoding="utf-8")
        if not (study_file := folder.keep(STUDY_FILE)).exists():  # the user may have edited it
            with replacing(study_file) as scratch:
                scratch.write_text(packaged_text(f"{study}.toml"), encoding="utf-8")
        folder.finish({"study": study})
    return DownloadSummary(study_file, {remote.file: remote.credit for remote in wanted})


def _credit(remote: RemoteFile) -> str:
    return f"{remote.file}\n  {remote.credit}\n  {remote.address()}\n  SHA-256 {remote.sha256}\n"
