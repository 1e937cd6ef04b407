"""A corpus that has been fuzzed before, and the easy faults that were found on the way."""

import json
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from .arms import DEFAULT, STANDARD_ARMS
from .builds import Builds
from .cache import key_of, once
from .campaign import Campaign, Corpus, Run, work_folder
from .edges import covering
from .processes import say
from .triage import triage

_VERSION = 1


def grown_corpus(
    builds: Builds, seconds: int, cores: Sequence[int], stopping: threading.Event
) -> Corpus:
    """It is made once for each build of the subject, so all builds of Bayzzer get the same."""

    def grow(folder: Path) -> None:
        say(f"Growing a corpus for {builds.label}, for {seconds} s")
        with work_folder(1) as work:
            run = Run(Campaign(builds, STANDARD_ARMS[DEFAULT], 1, seconds), Path(work, "run"))
            run.fuzz(cores, stopping)
            trial, queue = triage(run), list(run.saved().queue)
            for name, files in {"seeds": covering(builds, queue), "queue": queue}.items():
                (folder / name).mkdir()
                for number, file in enumerate(files):
                    shutil.copyfile(file, folder / name / str(number))
        (folder / "easy.json").write_text(json.dumps([list(trial.faults), trial.kin]))

    folder = once(f"{builds.subject.name}/grown-{key_of(_VERSION, builds.key, seconds)}", grow)
    faults, kin = json.loads((folder / "easy.json").read_text())
    return Corpus(folder, seconds, faults, kin)
