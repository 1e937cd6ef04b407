"""All that the trials of one subject need, each part made when it is first asked for."""

import json
import shutil
from functools import cached_property
from pathlib import Path

from .arms import LIBAFL, LIBFUZZER, Arm
from .cache import key_of, key_of_files, once
from .compiling import Build, compile_subject
from .errors import BenchmarkError
from .known import read_known
from .planting import plan_file
from .probe import read_rules
from .processes import in_parallel, say
from .replay import replay
from .results import subject_label
from .sources import recipe_key
from .subject import Subject
from .toolchain import toolchain

_ANALYSERS = "cppcheck,flawfinder"


class Builds:
    def __init__(self, subject: Subject, planting_seed: int) -> None:
        self.subject = subject
        self.planting_seed = planting_seed if subject.planted else None
        self.label = subject_label(subject.name, self.planting_seed)
        self._by_bayzzer: dict[str, Build] = {}
        self._with_findings: dict[str, Path] = {}

    @cached_property
    def known_faults(self) -> list[str]:
        return read_known(self.subject.known_faults_file(self.planting_seed))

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

    def for_peer(self, variant: str) -> Build:
        if variant == "neutral":
            return self.neutral
        return compile_subject(self.subject, variant, self.neutral.key, self._plan_file)

    def bayzzer(self, arm: Arm) -> Build:
        if arm.build not in self._by_bayzzer:
            tools = toolchain(arm.build)
            key = key_of(self.neutral.key, tools.instrumentation_key())
            build = compile_subject(self.subject, "bayzzer", key, self._plan_file, arm.build)
            tools.ask("analyze", build.program)
            self._by_bayzzer[arm.build] = build
        return self._by_bayzzer[arm.build]

    def with_findings(self, arm: Arm) -> Path:
        """A copy of Bayzzer's build, so that no other arm sees the findings."""
        if arm.build not in self._with_findings:
            name = f"{self.subject.name}/findings-{self.bayzzer(arm).key}"
            folder = once(name, lambda folder: self._run_analysers(arm, folder))
            program = self._with_findings[arm.build] = folder / "program"
            toolchain(arm.build).ask("analyze", program, "--findings", folder / "findings")
        return self._with_findings[arm.build]

    def _run_analysers(self, arm: Arm, folder: Path) -> None:
        say(f"Running {_ANALYSERS} on {self.subject.name}")
        build, units = self.bayzzer(arm), {}
        for fragment in sorted(build.compile_commands.iterdir()):
            unit = json.loads(fragment.read_text().rstrip().removesuffix(","))
            file = Path(unit["directory"], unit["file"])
            # Configure scripts compile files and then delete them.
            if file.exists() and build.source_file(str(file)):
                units[file] = unit
        database = folder / "compile_commands.json"
        database.write_text(json.dumps([units[file] for file in sorted(units)]))
        toolchain(arm.build).ask("sast", database, "--tools", _ANALYSERS, "-o", folder / "findings")
        shutil.copy(build.program, folder / "program")

    def programs(self, arm: Arm) -> dict[str, Path]:
        """All that the arm runs, by variant."""
        if not arm.uses_plugin:
            return {variant: self.for_peer(variant).program for variant in arm.variants}
        [variant] = arm.variants
        return {
            variant: self.bayzzer(arm).program if variant == "bayzzer" else self.with_findings(arm)
        }

    def obstacle(self, arm: Arm) -> str | None:
        """Why the arm cannot run on this subject, if so."""
        if arm.fuzzer in (LIBFUZZER, LIBAFL) and not self.subject.persistent:
            return "it has no libFuzzer harness"
        if arm.is_told_known_faults and not self.known_faults:
            return "it lists no known faults; `learn` adds those of finished trials"
        return None
