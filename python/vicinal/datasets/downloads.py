"""Published files, fetched from pinned addresses and checked against pinned hashes."""

import csv
import time
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pooch

from vicinal.errors import InputError, check_choice
from vicinal.io.atomic import replacing

STUDIES = ("yeast",)
HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60
_PAUSE_SECONDS = (0.5, 2, 6)
"""Before each further attempt."""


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
        with replacing(target) as scratch:
            _download(address := self.address(host), scratch, target)
            if pooch.file_hash(str(scratch)) != self.sha256:
                raise InputError(f"{address} does not have the pinned SHA-256", target)


def _download(address: str, scratch: Path, target: Path) -> None:
    """Try again after a lost connection or a busy server, but not after a plain refusal."""
    for pause in (*_PAUSE_SECONDS, None):
        try:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(address, str(scratch), None)
        except OSError as error:  # as are the errors of requests
            if error.errno:  # the disk's
                raise
            status = getattr(getattr(error, "response", None), "status_code", 500)
            is_final = isinstance(error, ValueError) or (status < 500 and status not in (408, 429))
            if is_final or pause is None:
                advice = "" if is_final else "; run the command again to go on from here"
                raise InputError(f"cannot download {address}: {error}{advice}", target) from None
            time.sleep(pause)
        else:
            return


def remote_files(study: str) -> list[RemoteFile]:
    """The files of one of `STUDIES`."""
    check_choice("the study", study, STUDIES)
    rows = csv.DictReader(packaged_text(f"{study}.tsv").splitlines(), delimiter="\t")
    return [RemoteFile(**row) for row in rows]


def packaged_text(name: str) -> str:
    """A text file that comes with this package."""
    return (files("vicinal.datasets") / name).read_text(encoding="utf-8")
