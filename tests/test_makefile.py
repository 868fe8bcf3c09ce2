"""What `make` installs, and what `make train-timit`, `train-atr` and `sweep` pass to `senone`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ODD_PATH = "/data/my TIMIT #1/日本語 $HOME 'a' \"b\" `c` $(d)"


@pytest.mark.parametrize(
    ("arguments", "passed"),
    [
        (["train-timit"], ["recipe=timit/dnn"]),
        (["train-atr", "ARGS=seed=1 out=x"], ["recipe=atr/ctc", "seed=1", "out=x"]),
        (
            ["train-timit", f"TIMIT={ODD_PATH}"],
            ["recipe=timit/dnn", "corpus=timit", f"corpus.root={ODD_PATH}"],
        ),
        (["train-timit", "TIMIT="], ["recipe=timit/dnn", "corpus=timit", "corpus.root="]),
        (["train-atr", "ATR=atr"], ["recipe=atr/ctc", "corpus=atr503", "corpus.root=atr"]),
        (["sweep", "ARGS=seed=0,1 'a=range(3)'"], ["--multirun", "seed=0,1", "a=range(3)"]),
        (["sweep", f"TIMIT={ODD_PATH},2"], ["--multirun", "corpus=timit", f"corpus.root='{ODD_PATH},2'"]),
        (["sweep", "ATR=a"], ["--multirun", "recipe=atr/ctc", "corpus=atr503", "corpus.root='a'"]),
        (["train-timit", "VENV=other"], ["recipe=timit/dnn"]),
    ],
)
def test_arguments_arrive_as_typed(tmp_path, arguments, passed):
    checkout = tmp_path / "my checkout"
    venv = checkout / ("other" if "VENV=other" in arguments else ".venv")
    (venv / "bin").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "Makefile", checkout)
    (checkout / "pyproject.toml").touch()
    (venv / "installed").touch()
    (venv / "bin/senone").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (venv / "bin/senone").chmod(0o755)
    command = ["make", "CUDA=none", *arguments]
    output = subprocess.check_output(command, cwd=checkout, env={"PATH": os.environ["PATH"]})
    assert output.decode().splitlines() == ["run", *passed]


V100, H100 = "580.65.06, 7.0", "580.65.06, 9.0"


@pytest.fixture
def install(tmp_path):
    """Runs `make install` with these cards, and gives what pip was asked to install and remove."""
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    tools = tmp_path / ".venv/bin"
    tools.mkdir(parents=True)
    scripts = {
        "pip": "",
        "python": 'shift 3; if [ "$1" = freeze ]; then cat frozen; else echo "$@" >>asked; fi',
        "nvidia-smi": 'test -s cards || exit 9; if [ "$1" = -L ]; then echo GPU 0; else cat cards; fi',
    }
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)

    def install(cards, *arguments, frozen=""):
        for name, text in {"cards": cards, "asked": "", "frozen": frozen}.items():
            (tmp_path / name).write_text(text)
        environment = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(["make", "install", *arguments], cwd=tmp_path, env=environment, check=True)
        return [word for word in (tmp_path / "asked").read_text().split() if not word.startswith("--")]

    return install


@pytest.mark.parametrize(
    ("cards", "extra"),
    [
        (H100, "cuda13"),
        ("580.65.06, 7.5", "cuda13"),
        ("590.1, 12.0", "cuda13"),
        (V100, "cuda12"),
        ("575.57.08, 9.0", "cuda12"),
        ("525.60.13, 5.2", "cuda12"),
        (f"{H100}\n{V100}\n{H100}", "cuda12"),
    ],
)
def test_cuda_suits_the_driver_and_every_card(install, cards, extra):
    assert install(cards) == ["install", ".", "install", f".[{extra}]"]
    assert install(cards) == []


@pytest.mark.parametrize("cards", ["520.61.05, 8.0", "535.1, 5.0", 'Field "compute_cap" is not valid'])
def test_a_gpu_that_jax_cannot_use_is_named(install, cards, capfd):
    assert install(cards) == ["install", "."]
    assert "needs driver 525" in capfd.readouterr().err


def test_a_gpu_that_appears_later_is_noticed(install):
    assert install("") == ["install", "."]
    assert install(H100) == ["install", ".[cuda13]"]
    assert install("") == []
    frozen = "jax==0.10.2\njax-cuda13-plugin==0.10.2\nnvidia-cudnn-cu13==9.12\n"
    removed = ["uninstall", "jax-cuda13-plugin", "nvidia-cudnn-cu13"]
    assert install(V100, frozen=frozen) == [*removed, "install", ".[cuda12]"]


def test_a_login_nodes_choice_stays_on_a_node_that_can_run_it(install):
    assert install("", "CUDA=12") == ["install", ".", "install", ".[cuda12]"]
    assert install(H100) == []
