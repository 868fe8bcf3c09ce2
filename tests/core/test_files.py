import errno
import fcntl
import os
import subprocess
import sys

import pytest

from senone.core.cache import cached_stage
from senone.core.errors import InputError
from senone.core.files import locked, numbered_lines, replacing, write_text


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(InputError, match="no space left"), replacing(tmp_path / "a") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_folder_has_one_writer(tmp_path):
    with (
        locked(tmp_path, wait=False),
        pytest.raises(InputError, match="another run"),
        locked(tmp_path, wait=False),
    ):
        pass


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with pytest.raises(InputError, match="cannot lock files") as caught, locked(tmp_path, wait=False):
        pass
    assert caught.value.path == tmp_path


def test_windows_is_told_to_use_wsl():
    script = "import sys; sys.modules['fcntl'] = None; from senone.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "htk", "HParse"], capture_output=True, text=True)
    assert done.stderr.startswith("senone: error: senone runs on Linux and macOS")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/stderr", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_descriptor_is_appended_to_in_order(name, tmp_path):
    if name.startswith("/proc") and sys.platform != "linux":
        pytest.skip("only Linux has /proc")
    (tmp_path / "link").symlink_to("/dev/stdout")
    (tmp_path / "all").write_text("earlier ")
    script = f"from senone.core.files import *; print(1); write_text({name!r}, '2'); print(3)"
    with (tmp_path / "all").open("a") as out:
        subprocess.run([sys.executable, "-c", script], stdout=out, stderr=out, cwd=tmp_path, check=True)
    assert (tmp_path / "all").read_text() == "earlier 1\n23\n"


def test_a_stage_is_built_again_only_for_new_inputs_or_after_damage(tmp_path):
    builds = []

    def stage(value):
        def build(folder):
            builds.append(value)
            (folder / "result").write_text(value)

        return cached_stage("test", [str(tmp_path), value], build) / "result"

    assert [stage(value).read_text() for value in "aab"] == list("aab")
    stage("a").write_text("x")
    assert stage("a").read_text() == "a"
    assert builds == list("aba")


def test_a_stage_that_fails_or_has_a_stray_file_leaves_nothing_stale(tmp_path):
    def full_disk(folder):
        folders.append(folder)
        (folder / "half").write_text("half")
        raise OSError(28, "No space left on device")

    def stage():
        folder = cached_stage("test", str(tmp_path), lambda folder: (folder / "result").write_text("whole"))
        return {path.name: path.read_text() for path in folder.glob("[!.]*")}

    folders = []
    with pytest.raises(OSError, match="No space"):
        cached_stage("test", str(tmp_path), full_disk)
    assert not (folders[0] / "half").exists()
    assert stage() == {"result": "whole"}
    (folders[0] / "stray").mkdir()
    assert stage() == {"result": "whole"}
    (folders[0] / ".checksums").write_bytes(b"\xff")
    (folders[0] / "result").unlink()
    assert stage() == {"result": "whole"}


def test_a_killed_writer_leaves_the_old_file_and_the_next_one_clears_up(tmp_path):
    (tmp_path / "a").write_text("old")
    script = """
import os, sys
from senone.core.files import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half"), file.flush(), os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a"]).returncode == -9
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["half", "old"]
    write_text(tmp_path / "b", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "new"}


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / "private").write_text("old")
    (tmp_path / "private").chmod(0o600)
    (tmp_path / "link").symlink_to("private")
    write_text(tmp_path / "link", "new")
    assert ((tmp_path / "private").read_text(), (tmp_path / "private").stat().st_mode & 0o777) == (
        "new",
        0o600,
    )


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes mean nothing to root, who runs many CIs
    with pytest.raises(InputError, match="a: permission denied"):
        write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").read_text() == "old"


def test_joined_files_read_as_one_and_a_crashs_zero_bytes_are_named(tmp_path):
    (tmp_path / "a").write_text("\ufeffa\n\ufeffb\n")
    assert list(numbered_lines(tmp_path / "a")) == [(1, "a"), (2, "b")]
    (tmp_path / "a").write_text("a\n" * 100_000 + "\0" * 9)
    with pytest.raises(InputError, match=r"a:100001: .* zero byte"):
        list(numbered_lines(tmp_path / "a"))
