import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from senone.core.errors import SenoneError
from senone.formats.htk_config import read_config
from senone.formats.htk_strings import quote_string


@pytest.fixture
def config(tmp_path):
    def read(*texts, tool="HCopy"):
        paths = [tmp_path / f"{number}.conf" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        return read_config(paths, tool)

    return read


def test_values_are_taken_at_face_value(config):
    read = config(
        "\ufeff# all\r\npreemcoef=.97\r\n\tTARGETRATE\t= 1e5# 10 ms\r\nNUMCHANS = 010 VQTABLE = 16k/cb"
    )
    assert read.get("PREEMCOEF", float, None) == 0.97
    assert read.get("TARGETRATE", float, None) == 100000
    assert read.get("NUMCHANS", int, None) == 10
    assert read.get("VQTABLE", str, None) == "16k/cb"
    assert read.get("USEPOWER", bool, "default") == "default"


def test_later_entries_and_prefixes_win(config):
    read = config("HParm: NUMCHANS = 1\nNUMCEPS = 2", "NUMCHANS = 3\nNUMCEPS = 4")
    assert (read.get("NUMCHANS", int, None), read.get("NUMCEPS", int, None)) == (1, 4)


def test_include(config, tmp_path):
    (tmp_path / "base").write_text("NUMCHANS = 5\nNUMCEPS = 6")
    read = config('NUMCHANS = 1\n#include "base"\nNUMCEPS = 2\n#include the rest later')
    assert (read.get("NUMCHANS", int, None), read.get("NUMCEPS", int, None)) == (5, 2)


def test_a_shared_config_is_judged_tool_by_tool(config):
    shared = "HVITE: RECOUTPREFIX = a\nHREC: TRACE = 1\nKEEPDISTINCT = T\nWARPFREQ = 1.0\nUSESILDET = F"
    assert config(shared).get("KEEPDISTINCT", bool, False)
    with pytest.raises(SenoneError, match=r"0.conf:1: RECOUTPREFIX = a: this option is not supported"):
        config(shared, tool="HVite")


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.text("a1 #=:\"'\\é"))
def test_round_trip(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round_trip.conf"
    path.write_text(f"VQTABLE = {quote_string(text, always=True)} # a comment")
    assert read_config([path]).get("VQTABLE", str, None) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nNUMCHAN = 3", "0.conf:2: NUMCHAN = 3: unknown key; did you mean NUMCHANS"),
        ("HPRAM: NUMCHANS = 3", "0.conf:1: .*HPRAM does not read this key"),
        ("NUMCHANS 3\nNUMCEPS =", "2 faults:\n.*0.conf:1: expected KEY = value.*\n.*0.conf:2: "),
        ("NUMCHANS = 2,5", "0.conf:1: NUMCHANS = 2,5: expected a whole number"),
        ("USEPOWER = yes", "0.conf:1: USEPOWER = yes: expected T or F"),
        ('#include "0.conf"', "0.conf:1: .*includes itself"),
        ('#include "gone"', "0.conf:1: .*gone: no such file"),
    ],
)
def test_refuses(config, text, message):
    with pytest.raises(SenoneError, match=message):
        read = config(text)
        read.get("NUMCHANS", int, None), read.get("USEPOWER", bool, None)
