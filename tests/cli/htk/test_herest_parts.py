"""HERest's parallel mode, against real HTK's pass over all the data at once."""

import pytest

from senone.cli.htk.main import main
from senone.core.errors import SenoneError
from tests.cli.htk.test_model_tools import WALK, assert_same_models

FLAGS = ["HERest", "-C", "conf/flat.conf", "-L", "lab", "-t", "250", "150", "1000"]


def test_parts_add_up_to_one_pass_and_fit_only_their_own_models(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(WALK)

    def herest(part, *files, models="flat/it1/models.mmf"):
        main(
            [
                *FLAGS,
                "-T",
                "1",
                "-p",
                str(part),
                "-H",
                models,
                "-M",
                str(tmp_path),
                "models.list",
                *map(str, files),
            ]
        )

    files = (WALK / "train.scp").read_text().split()
    herest(1, *files[:5])
    herest(2, *files[5:])
    first, second = parts = sorted(tmp_path.iterdir())
    assert [path.name for path in parts] == ["HER1.acc", "HER2.acc"]
    herest(0, *parts)
    assert_same_models(tmp_path / "models.mmf", WALK / "flat/it2/models.mmf", 5e-3)
    assert capsys.readouterr().out.count("Reestimation complete") == 1

    with pytest.raises(SenoneError, match=r"HER1\.acc: was made with other models"):
        herest(0, first, models="flat/it2/models.mmf")
    second.write_bytes(second.read_bytes()[:-9])
    with pytest.raises(SenoneError, match=r"HER2\.acc: is damaged"):
        herest(0, *parts)
