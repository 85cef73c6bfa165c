"""Published files, fetched from pinned addresses and checked against pinned hashes."""

import csv
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pooch

from vicinal.errors import InputError, check_choice

STUDIES = ("yeast",)
HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class RemoteFile:
    """A file at one commit of a public repository, and whom to credit for its data."""

    file: str
    repository: str
    commit: str
    path: str
    sha256: str
    credit: str

    def address(self, host: str = HOST) -> str:
        """Where ``host``, or a mirror with the same layout, serves it."""
        return f"{host.rstrip('/')}/{self.repository}/{self.commit}/{quote(self.path)}"

    def fetch(self, target: Path, host: str = HOST) -> None:
        """Download to ``target``, unless it is there. A file with another hash never appears."""
        if target.exists():
            if pooch.file_hash(str(target)) == self.sha256:
                return
            raise InputError("this differs from the published file; move it away first", target)
        address, downloader = self.address(host), pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        try:
            pooch.retrieve(address, self.sha256, target.name, target.parent, downloader=downloader)
        except OSError as error:  # as are the errors of requests
            raise InputError(f"cannot download {address}: {error}", target) from None
        except ValueError:
            raise InputError(f"{address} does not have the pinned SHA-256", target) from None


def remote_files(study: str) -> list[RemoteFile]:
    """The files of one of `STUDIES`."""
    check_choice("the study", study, STUDIES)
    rows = csv.DictReader(packaged_text(f"{study}.tsv").splitlines(), delimiter="\t")
    return [RemoteFile(**row) for row in rows]


def packaged_text(name: str) -> str:
    """A text file that comes with this package."""
    return (files("vicinal.datasets") / name).read_text(encoding="utf-8")
