"""All that the trials of one subject need, each part made when it is first asked for."""

import json
import shutil
from functools import cached_property
from pathlib import Path

from .cache import key_of, key_of_files, once
from .compiling import Build, compile_subject
from .errors import BenchmarkError
from .planting import plan_file
from .probe import read_rules
from .processes import in_parallel, say
from .replay import replay
from .sources import recipe_key
from .subject import Subject
from .toolchain import ask_bayzzer, toolchain

_ANALYSERS = "cppcheck,flawfinder"


class Builds:
    def __init__(self, subject: Subject, planting_seed: int) -> None:
        self.subject = subject
        self.planting_seed = planting_seed if subject.planted else None

    @cached_property
    def _recipe(self) -> str:
        return recipe_key(self.subject)

    @cached_property
    def probe(self) -> Build:
        return compile_subject(self.subject, "probe", self._recipe)

    @cached_property
    def _plan_file(self) -> Path | None:
        if self.planting_seed is None:
            return None
        return plan_file(self.subject, self.probe, self.planting_seed)

    @cached_property
    def plan(self) -> dict[str, int]:
        return read_rules(self._plan_file) if self._plan_file else {}

    @cached_property
    def neutral(self) -> Build:
        key = key_of(self._recipe, self.plan)
        build = compile_subject(self.subject, "neutral", key, self._plan_file)
        seeds = self.subject.seeds
        reports = in_parallel(lambda seed: replay(self.subject, build, seed), seeds)
        for seed, report in zip(seeds, reports, strict=True):
            if report:
                raise BenchmarkError(
                    f"{seed} crashes {build.program}: {report.kind}",
                    "remove that seed, or make the subject run the same way every time",
                )
        return build

    @cached_property
    def key(self) -> str:
        """Trials can be compared if they agree in this."""
        return key_of(self.neutral.key, self.subject.arguments, key_of_files(self.subject.seeds))

    @cached_property
    def bayzzer(self) -> Build:
        key = key_of(self.neutral.key, toolchain().instrumentation_key())
        build = compile_subject(self.subject, "bayzzer", key, self._plan_file)
        ask_bayzzer("analyze", build.program)
        return build

    @cached_property
    def with_findings(self) -> Path:
        """A copy of Bayzzer's build, so that no other arm sees the findings."""
        name = f"{self.subject.name}/findings-{self.bayzzer.key}"
        folder = once(name, self._run_analysers)
        ask_bayzzer("analyze", folder / "program", "--findings", folder / "findings")
        return folder / "program"

    def _run_analysers(self, folder: Path) -> None:
        say(f"Running {_ANALYSERS} on {self.subject.name}")
        units = {}
        for fragment in sorted(self.bayzzer.compile_commands.iterdir()):
            unit = json.loads(fragment.read_text().rstrip().removesuffix(","))
            file = Path(unit["directory"], unit["file"])
            # Configure scripts compile files and then delete them.
            if file.exists() and self.bayzzer.source_file(str(file)):
                units[file] = unit
        database = folder / "compile_commands.json"
        database.write_text(json.dumps([units[file] for file in sorted(units)]))
        ask_bayzzer("sast", database, "--tools", _ANALYSERS, "-o", folder / "findings")
        shutil.copy(self.bayzzer.program, folder / "program")

    def program(self, variant: str) -> Path:
        if variant == "findings":
            return self.with_findings
        return (self.neutral if variant == "neutral" else self.bayzzer).program
