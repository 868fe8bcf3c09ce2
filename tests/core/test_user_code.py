import ast
import importlib
import linecache
import subprocess
import sys
from functools import partial

import optax
import pytest

from senone.core import user_code
from senone.core.errors import SenoneError
from senone.core.user_code import (
    is_trusted,
    name_of,
    require_same_source,
    require_trust,
    resolve,
    source_digest,
    source_files,
)

SCRIPT = """
import argparse, functools
import jax, jax.numpy as jnp, numpy as np, optax
from flax import nnx

EPOCHS = 3
SCALE = 2.0
args = argparse.Namespace(width=8, seed=1)
config = {"floor": 0.25, "folder": "a"}
WEIGHTS = np.array([1.0, 4.0])

@jax.jit
def squash(x):
    return jnp.tanh(x) * SCALE

class Base(nnx.Module):
    depth = 5

class Net(Base):
    def __init__(self, input_dim, rngs, kind="first"):
        super().__init__()
        self.layer = nnx.Linear(input_dim, args.width, rngs=rngs)

    @nnx.jit
    def __call__(self, x, forward_pass):
        # a remark
        return [squash(self.layer(x)) for _ in "a"][0] if x.ndim in {"two", "three", 3} else x

def weighted(power):
    return lambda scores, labels: (scores * WEIGHTS) ** power + config["floor"]

THINGS = {
    "model": Net,
    "partial": functools.partial(Net, kind="second"),
    "loss": weighted(7),
    "optimizer": optax.chain(optax.clip(1.5), optax.adamw(optax.cosine_decay_schedule(1e-3, 100))),
}
"""


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    for name, empty in {"_trusted": set(), "_handed_over": {}, "_first_read": {}}.items():
        monkeypatch.setattr(user_code, name, empty)


def cell(text):
    """Run each statement apart, as a notebook does."""
    names, file = {"__name__": "__main__"}, f"/no/such/kernel/{hash(text)}.py"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), file, "exec"), names)
    return names["THINGS"]


def digests(text):
    return {key: [path := name_of(thing), source_digest(path)] for key, thing in cell(text).items()}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("EPOCHS = 3", "\n\nEPOCHS = 30", ""),
        ("a remark", "another remark", ""),
        ("seed=1", "seed=2", ""),
        ('"folder": "a"', '"folder": "b"', ""),
        ("SCALE = 2.0", "SCALE = 3.0", "model partial"),
        ("jnp.tanh", "jnp.sin", "model partial"),
        ("width=8", "width=9", "model partial"),
        ("depth = 5", "depth = 6", "model partial"),
        ('"first"', '"third"', "model partial"),
        ("x.ndim in", "x.ndim not in", "model partial"),
        ('"second"', '"third"', "partial"),
        ("weighted(7)", "weighted(8)", "loss"),
        ("4.0]", "5.0]", "loss"),
        ("0.25", "0.5", "loss"),
        ("power +", "power -", "loss"),
        ("1.5", "2.5", "optimizer"),
        ("1e-3", "2e-3", "optimizer"),
        ("100)", "200)", "optimizer"),
        ("adamw", "nadamw", "optimizer"),
        ("optax.clip", "optax.clip_by_global_norm", "optimizer"),
    ],
)
def test_a_digest_changes_with_behaviour_alone(old, new, changed):
    assert old in SCRIPT
    before, after = digests(SCRIPT), digests(SCRIPT.replace(old, new))
    assert [key for key in before if before[key] != after[key]] == changed.split()


def test_a_script_in_a_new_process_has_a_notebooks_digests(tmp_path):
    (tmp_path / "train.py").write_text(
        f"{SCRIPT}\nfrom senone.core.user_code import *\n"
        "Net(3, nnx.Rngs(0))(jnp.ones((2, 2, 3)), None)\n"
        "print({key: [path := name_of(thing), source_digest(path)] for key, thing in THINGS.items()})\n"
        "print(list(source_files('__main__.Net')))"
    )
    printed = subprocess.check_output([sys.executable, tmp_path / "train.py"], text=True).splitlines()
    assert list(map(ast.literal_eval, printed)) == [digests(SCRIPT), ["train.py"]]


def test_live_objects_are_found_and_trusted_under_names_of_their_own():
    things = [*cell(SCRIPT).values(), lambda: 1, lambda: 2, partial(optax.adam, 0.1)]
    paths = [name_of(thing) for thing in things]
    assert paths[0] == "__main__.Net"
    assert all(is_trusted(path) and resolve(path) is thing for path, thing in zip(paths, things, strict=True))
    assert source_files("__main__.Net") == {"Net_cells.py": SCRIPT}


def test_what_can_be_imported_keeps_its_real_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kept_lab.py").write_text("import optax\nclass Net: ...\nTX = optax.sgd(1)\nf = lambda: 0\n")
    lab = importlib.import_module("kept_lab")
    paths = [name_of(thing) for thing in (lab.Net, lab.TX, lab.f, optax.adamw)]
    assert paths == ["kept_lab.Net", "kept_lab.TX", "kept_lab.f", "optax.adamw"]
    assert source_files("optax.adamw") == {}


@pytest.mark.parametrize("key", ["model", "partial", "loss", "optimizer"])
def test_a_notebooks_object_is_trusted_once_it_is_defined_again(key, monkeypatch):
    path, digest = digests(SCRIPT)[key]
    monkeypatch.setattr(user_code, "_trusted", set())
    monkeypatch.setattr(user_code, "_handed_over", {})
    with pytest.raises(SenoneError, match="Define it again"):
        require_trust(path, ["lab.Other", len], "model.safetensors")
    require_trust(path, again := cell(SCRIPT)[key], "model.safetensors")
    require_same_source(path, digest, "model.safetensors")
    assert resolve(path) is again


def test_an_edited_class_is_refused_and_another_python_is_not(caplog):
    path, digest = digests(SCRIPT)["model"]
    require_trust(path, cell(SCRIPT.replace("tanh", "sin"))["model"], "model.safetensors")
    with pytest.raises(SenoneError, match="has changed since"):
        require_same_source(path, digest, "model.safetensors")
    require_same_source(path, "py3.9-0123", "model.safetensors")
    assert "another Python" in caplog.text


def test_a_scripts_class_may_move_to_a_module(tmp_path, monkeypatch):
    path, digest = digests(SCRIPT)["model"]
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "moved_lab.py").write_text(SCRIPT)
    require_trust(path, "moved_lab.Net", "model.safetensors")
    require_same_source(path, digest, "model.safetensors")
    assert resolve(path) is sys.modules["moved_lab"].Net


def test_a_package_of_another_environment_is_a_library(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "borrowed.py").write_text("def layer(x): return x\n")
    monkeypatch.syspath_prepend(folder)
    layer = importlib.import_module("borrowed").layer
    assert list(source_files(name_of(lambda x: layer(x)))) == ["test_user_code.py"]


def test_optax_needs_naming_too(monkeypatch):
    with pytest.raises(SenoneError, match=r"add SGD\.optimizer=optax\.adam to the command"):
        require_trust("optax.adam", "optax.adamw", "recipe.yaml", "SGD.optimizer")
    monkeypatch.setenv("SENONE_TRUST", "lab.Net, optax.adam")
    assert is_trusted("optax.adam")


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("adam", "not a dotted path"),
        ("..adam", "not a dotted path"),
        ("no_such_lab.Net", "PYTHONPATH"),
        ("optax.adamm", "optax has no class or function adamm"),
        ("__main__.Gone", "a script or a notebook"),
    ],
)
def test_a_path_that_leads_nowhere_is_explained(path, said):
    with pytest.raises(SenoneError, match=said):
        resolve(path, "SGD.optimizer")
