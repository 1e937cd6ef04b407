"""What users write: subjects and arms."""

import shutil
from pathlib import Path

import pytest

from faults.arms import parse_arm
from faults.errors import BenchmarkError
from faults.known import add_known, read_known
from faults.subject import read_subject, read_subjects

TINY = Path(__file__).with_name("tiny")
TOML = (TINY / "subject.toml").read_text()


def subject_with(toml, tmp_path):
    folder = shutil.copytree(TINY, tmp_path / "mon café")
    (folder / "subject.toml").write_bytes(toml)
    return str(folder)


def test_the_halves_stay_as_they_were_fixed():
    def names(subjects):
        return " ".join(subject.name for subject in subjects)

    assert (
        names(read_subjects("tuning")) == "blosc catdoc giflib libucl ncurses proj wabt wren zstd"
    )
    assert (
        names(read_subjects("reporting"))
        == "dr-libs fig2dev freetype libsass nasm pcre stb-image stb-vorbis wasm3 yara"
    )
    assert names(s for s in read_subjects("planted") if s.tuning) == "lua oniguruma"


def test_every_real_subject_lists_known_faults():
    assert all(read_known(subject.known_faults_file(None)) for subject in read_subjects("real"))


def test_known_faults_are_read_as_users_save_them(tmp_path):
    file = tmp_path / "known-faults.txt"
    file.write_bytes("b.c:10\r\n\r\n  mon café/a.c:3 \r\nb.c:9".encode("utf-8-sig"))
    assert read_known(file) == ["b.c:9", "b.c:10", "mon café/a.c:3"]
    assert add_known(file, ["b.c:9", "a.c:1", "stack exhaustion in a.c"]) == 1
    assert read_known(file) == ["a.c:1", "b.c:9", "b.c:10", "mon café/a.c:3"]
    file.write_text("a.c:1\n\na.c\n")
    with pytest.raises(BenchmarkError, match=r"known-faults.txt:3 is not FILE:LINE"):
        add_known(file, ["a.c:2"])
    assert file.read_text() == "a.c:1\n\na.c\n"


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
    assert arm.variants == ["findings"]
    assert [parse_arm(name).variants for name in ("afl", "bayes")] == [["neutral"], ["bayzzer"]]


@pytest.mark.parametrize(
    "text",
    ["bays", "afl:A=1", "../up:A=1", "mine:A", "mine:A='1", "mine:INSTANCES=0", "mine:FINDINGS=x"],
)
def test_a_bad_arm_is_refused(text):
    with pytest.raises(BenchmarkError):
        parse_arm(text)


def test_a_users_arm_may_have_the_name_of_a_later_standard_one():
    assert parse_arm("cmplog:AFL_CMPLOG_ONLY_NEW=1").uses_plugin
    assert not parse_arm("cmplog").uses_plugin
