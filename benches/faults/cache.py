"""Folders that are made once, and named by a hash of all that went into them."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def cache_root() -> Path:
    target = os.environ.get("CARGO_TARGET_DIR") or PACKAGE.parent.parent / "target"
    return Path(target).resolve() / "benchmark"


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def key_of_files(files: Iterable[Path]) -> str:
    return key_of(
        [(file.name, hashlib.sha256(file.read_bytes()).digest()) for file in sorted(files)]
    )


def files_below(folder: Path) -> list[Path]:
    """Without hidden ones, which editors and version control leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def once(name: str, fill: Callable[[Path], object]) -> Path:
    """Has `fill` fill the folder `name`, unless that was done. Parallel runs wait."""
    folder = cache_root() / "builds" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".finished").touch()
    return folder
