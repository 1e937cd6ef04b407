"""What users write: subjects and arms."""

import shutil
from pathlib import Path

import pytest

from faults.arms import parse_arm
from faults.errors import BenchmarkError
from faults.subject import bundled_names, read_subject

TINY = Path(__file__).with_name("tiny")
TOML = (TINY / "subject.toml").read_text()


def subject_with(toml, tmp_path):
    folder = shutil.copytree(TINY, tmp_path / "mon café")
    (folder / "subject.toml").write_bytes(toml)
    return str(folder)


def test_the_bundled_subjects_are_valid():
    subjects = [read_subject(name) for name in bundled_names()]
    assert [subject.name for subject in subjects if subject.tuning] == ["lua", "oniguruma"]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    subject = read_subject(subject_with(TOML.replace("\n", "\r\n").encode("utf-8-sig"), tmp_path))
    assert (subject.name, subject.build) == ("mon café", read_subject(str(TINY)).build)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("persistent = true", "persistent true", "not TOML.*line 2"),
        ("persistent", "persistant", "unknown key persistant"),
        ("true", '"yes"', "persistent is 'yes'"),
        ('command = ["tiny"]', "", "command is missing"),
        ('["tiny"]', '"tiny"', "command is 'tiny'"),
        ('["tiny"]', "[]", r"command is \[\]"),
        ('["tiny"]', '["tiny", "@@"]', "takes no arguments"),
        ('"source"', '"elsewhere"', "no folder elsewhere"),
        ('folder = "source"', "", "names 0 origins"),
        ('folder = "source"', 'crate = "a"', "source.version is missing"),
        ('folder = "source"', 'debian = "a"\nsha256 = "12"', "not 64 hex digits"),
    ],
)
def test_a_bad_subject_gets_a_cause_and_a_fix(tmp_path, old, new, cause):
    with pytest.raises(BenchmarkError, match=f"subject.toml.*{cause}.*\n  fix: "):
        read_subject(subject_with(TOML.replace(old, new).encode(), tmp_path))


def test_other_bad_subjects(tmp_path):
    with pytest.raises(BenchmarkError, match=r"one of .*lua"):
        read_subject(str(tmp_path))
    folder = subject_with(TOML.encode("utf-16"), tmp_path)
    with pytest.raises(BenchmarkError, match="not UTF-8"):
        read_subject(folder)
    Path(folder, "subject.toml").write_text(TOML)
    shutil.rmtree(Path(folder, "seeds"))
    with pytest.raises(BenchmarkError, match="has no seeds"):
        read_subject(folder)


def test_only_sastfuzz_gets_findings():
    arm = parse_arm("mine:BAYZZER_POLICY=sastfuzz LIST=a,b=c:d")
    assert arm.settings == {"BAYZZER_POLICY": "sastfuzz", "LIST": "a,b=c:d"}
    assert arm.variant == "findings"
    assert [parse_arm(name).variant for name in ("afl", "bayes")] == ["neutral", "bayzzer"]


@pytest.mark.parametrize("text", ["bays", "afl:A=1", "../up:A=1", "mine:A", "mine:A='1"])
def test_a_bad_arm_is_refused(text):
    with pytest.raises(BenchmarkError):
        parse_arm(text)
