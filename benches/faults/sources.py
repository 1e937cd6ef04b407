"""Where a subject's third-party source is, and what identifies it."""

import sys
from pathlib import Path

from .cache import PACKAGE, files_below, key_of, key_of_files
from .errors import BenchmarkError
from .processes import run
from .subject import KNOWN_FAULTS, Subject


def fetch(subject: Subject) -> Path:
    source = subject.source
    if source.kind == "folder":
        top = subject.folder / source.name
    else:
        printed = run(
            [PACKAGE / "fetch.sh", source.kind, source.name, source.version, source.sha256],
            settings={"PYTHON": sys.executable},
            what=f"fetching {source.name}",
            fix=f"check [source] in {subject.folder / 'subject.toml'}, and the network",
        )
        top = Path(printed.rstrip("\n"))
    if not (top / source.subfolder).is_dir():
        raise BenchmarkError(f"{top} has no folder {source.subfolder}", "correct source.subfolder")
    return top / source.subfolder


def recipe_key(subject: Subject) -> str:
    """Changes with the source, the harness or the build commands, but not with the seeds."""
    lists = subject.folder.glob(f"{KNOWN_FAULTS}*.txt")
    ignored = {*subject.seeds, *lists, subject.folder / "subject.toml"}
    files = {*files_below(subject.folder), *files_below(fetch(subject))} - ignored
    contents = sorted(key_of_files([file]) for file in files if not _is_download(file, subject))
    return key_of(subject.build, subject.program, contents)


def _is_download(file: Path, subject: Subject) -> bool:
    # Debian's own archives lie beside upstream's source, and change with each of its updates.
    return subject.source.kind != "folder" and file.suffix in {".dsc", ".xz", ".gz", ".asc"}
