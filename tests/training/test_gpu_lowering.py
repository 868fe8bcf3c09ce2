"""With no GPU at hand, each recipe's training step is still lowered for CUDA, in the form that a GPU gets."""

import re
from types import SimpleNamespace

import jax
import pytest

from senone.runtime import processes
from senone.training import step
from tests.support.commands import senone


class Lowered(Exception):
    pass


@pytest.fixture
def cuda_text(command, tmp_path, monkeypatch):
    def lower(self, state, table, data, plan, max_labels):
        with monkeypatch.context() as patch:
            patch.setattr(jax, "default_backend", lambda: "gpu")
            patch.setattr(processes, "local_devices", lambda: [SimpleNamespace(platform="gpu")])
            traced = self.compiled.trace(state, self._frozen, table, data, plan, max_labels=max_labels)
            raise Lowered(traced.lower(lowering_platforms=("cuda",)).as_text())

    def cuda_text(mode, *keys):
        monkeypatch.setattr(step.Stepper, "__call__", lower)
        # The suite asks for exact products everywhere, which would hide what users get.
        with jax.default_matmul_precision(None), pytest.raises(Lowered) as lowered:
            senone(*command(mode, tmp_path, *keys))
        return str(lowered.value)

    return cuda_text


STEPS = [("frames", ()), ("truncated", ()), ("truncated", ("model.projection=4",)), ("ctc", ())]


@pytest.mark.parametrize(("mode", "keys"), STEPS)
@pytest.mark.parametrize(
    ("precision", "operand"), [("float32", "f32"), ("tensorfloat32", "f32"), ("bfloat16", "bf16")]
)
def test_products_have_the_precision_asked_for_and_no_step_calls_the_host(
    cuda_text, mode, keys, precision, operand
):
    text = cuda_text(mode, f"precision={precision}", *keys)
    products = re.findall(r"dot_general(.*) : \(\S+x(\w+)>, \S+x(\w+)>\) -> \S+x(\w+)>", text)
    if mode == "ctc" and precision != "float32":  # the loss picks its labels' scores by exact products
        products = [each for each in products if "HIGHEST" not in each[0]]
    assert len(products) >= 5
    assert {tuple(types) for _, *types in products} == {(operand, operand, "f32")}
    assert {"HIGHEST, HIGHEST" in attributes for attributes, *_ in products} == {precision == "float32"}
    assert not re.search(r"callback|infeed|outfeed|stablehlo\.(send|recv)", text)
