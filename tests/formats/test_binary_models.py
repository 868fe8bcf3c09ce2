"""Binary model files, against what real HHEd wrote with -B."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from senone.core.errors import InputError
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_writer import HmmWriter, write_hmm_set
from tests.support.reference import HTK
from tests.support.text_tools import htk, write

pytest_plugins = ["tests.support.scratch"]
pytestmark = pytest.mark.usefixtures("scratch_folder")

BINARY, WALK = HTK / "binary", HTK / "walk"
TEXT_OF = {
    "tied.bin": BINARY / "tied.mmf",
    "runs.bin": BINARY / "runs.mmf",
    "discrete.bin": WALK / "discrete/herest/V",
    "mixture.bin": WALK / "gauss/hinit_2mix/V",
}
TIED = (BINARY / "tied.bin").read_bytes()
NUMBER = r"-?\d\.\d+e[+-]\d+"


def assert_same_models(path, other):
    sets = [read_hmm_set([each]) for each in (path, other)]
    got, want = (HmmWriter(hmms).encode(sorted(hmms.macros)).decode() for hmms in sets)
    assert re.sub(NUMBER, "", got) == re.sub(NUMBER, "", want)
    got, want = (np.array(re.findall(NUMBER, text), float) for text in (got, want))
    np.testing.assert_allclose(got, want, rtol=2e-6)


@pytest.mark.parametrize("name", TEXT_OF)
def test_htks_binary_file_holds_the_models_of_its_text(name):
    assert_same_models(BINARY / name, TEXT_OF[name])


def test_a_long_run_is_written_in_parts_whose_counts_fit_a_byte():
    write_hmm_set("again", read_hmm_set([BINARY / "runs.mmf"]), binary=True)
    assert struct.pack(">HBHB", 0x8000 + 16814, 255, 0x8000 + 16814, 45) in Path("again").read_bytes()
    assert_same_models("again", BINARY / "runs.mmf")


@pytest.mark.parametrize("name", ["tied.bin", "discrete.bin", "mixture.bin"])
def test_htks_bytes_are_written_again(name):
    write_hmm_set("again", read_hmm_set([BINARY / name]), binary=True)
    # HTK sums each <GCONST> in float32, which can move its last byte.
    got, want = (
        re.sub(rb"(?s)(:\x18...).", rb"\1", Path(path).read_bytes()) for path in ("again", BINARY / name)
    )
    assert got == want.replace(b":w foo\n", b"")


def test_a_binary_file_may_be_patched_with_text():
    patched = TIED.replace(b":\x14" + struct.pack(">hff", 2, 1, 2), b"\n<Mean> 2 1.0 2.0\n")
    assert patched != TIED
    Path("patched").write_bytes(patched)
    assert_same_models("patched", BINARY / "tied.mmf")


@pytest.mark.parametrize("asking", ["-B", "-C binary.conf"])
@pytest.mark.parametrize("tool", ["HCompV", "HInit -i 1", "HRest -i 1", "HERest", "HHEd"])
def test_every_tool_that_writes_models_can_write_them_in_binary(tool, asking):
    write("binary.conf", "HMODEL: SAVEBINARY = T\n"), write("empty.hed", "")
    data = f"-C {WALK}/conf/gauss.conf -L {WALK}/lab {WALK}/feat/ru_0054.mfc"
    models = f"-d {WALK}/gauss/hrest {WALK}/models.list"
    operands = {"HERest": f"{models} {data}", "HHEd": f"empty.hed {models}"}
    for flags in ("-M text", f"{asking} -M binary"):
        htk(f"{tool} {flags} {operands.get(tool, f'-l V {WALK}/gauss/hrest/V {data}')}")
    written = max(Path("binary").iterdir())
    assert b"<MEAN>" not in written.read_bytes()
    assert_same_models(written, Path("text", written.name))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b":\x14\0\x02", b":\x14\xff\xff", "expected a whole number from 1 to 8191 after <MEAN>, found -1"),
        (b":\x14\0\x02?\x80", b":\x14\0\x02\x7f\xa0", "expected a finite number after <MEAN>, found nan"),
        (b":\x15\0\x02@", b":\x15\0\x02\xc0", "variance 1 is -3; it must be above 0"),
        (b":\x15", b":\x16", "<INVCOVAR>: full covariances are not supported"),
        (b":\x11\0\x03", b":\x11\0\x04", "expected a whole number from 1 to 3 after <MIXTURE>, found 4"),
        (b":\x04", b":\x0f", "expected <NUMSTATES>, found <STATE>"),
        (b":\x04", b":\xf0", "expected a <Keyword>"),
    ],
)
def test_a_malformed_file_gives_the_byte_and_the_cause(old, new, cause):
    Path("bad").write_bytes(TIED.replace(old, new, 1))
    with pytest.raises(InputError, match=re.escape(f"bad: at byte {TIED.index(old)}: {cause}")):
        read_hmm_set(["bad"])


@pytest.mark.parametrize("name", ["tied.bin", "runs.bin"])
def test_a_file_that_is_cut_short_inside_a_model_is_refused(name):
    data = (BINARY / name).read_bytes()
    for size in range(data.rindex(b"~h") + 1, len(data)):
        Path("bad").write_bytes(data[:size])
        with pytest.raises(InputError, match=r"bad: at byte \d+: "):
            read_hmm_set(["bad"])


@pytest.mark.parametrize("name", ["tied.bin", "runs.bin"])
def test_no_damaged_byte_gives_anything_but_a_message(name):
    data = (BINARY / name).read_bytes()
    for index in range(len(data)):
        for byte in (b"", b"\0", b"\xff", b":"):
            Path("bad").write_bytes(data[:index] + byte + data[index + 1 :])
            try:
                assert read_hmm_set(["bad"]).models
            except InputError as error:
                assert str(error).startswith("bad: at byte")
