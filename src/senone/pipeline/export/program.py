"""A traced JAX program, with its calls and loops, becomes an ONNX model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Literal
from jax.interpreters.partial_eval import dce_jaxpr
from onnx import helper

import senone
from senone.core.errors import SenoneError
from senone.pipeline.export.graph import FRAMES, IR_VERSION, OPSET, OnnxGraph, Size, value_info
from senone.pipeline.export.primitives import RULES, Step

_CALLS = {
    **dict.fromkeys(("jit", "checkpoint", "remat2"), "jaxpr"),
    **dict.fromkeys(("closed_call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
}
"""These primitives only call a program, which the named parameter holds."""


def onnx_model(
    function: Callable[..., jax.Array], inputs: Mapping[str, jax.ShapeDtypeStruct], output: str
) -> onnx.ModelProto:
    """The first axis of each input is `any_length()`."""
    traced = jax.make_jaxpr(function)(*inputs.values())
    needed, _ = dce_jaxpr(traced.jaxpr, [True], instantiate=True)
    graph = OnnxGraph()
    graph.name(graph.op("Shape", next(iter(inputs)), end=1), FRAMES)
    [result] = _translated(graph, needed, list(inputs), traced.consts)
    graph.name(result, output)
    [made] = traced.out_avals
    whole = helper.make_graph(
        graph.nodes,
        "network",
        [value_info(name, each.dtype, each.shape) for name, each in inputs.items()],
        [value_info(output, made.dtype, ["steps", *made.shape[1:]])],
        list(graph.initializers.values()),
    )
    return helper.make_model(
        whole,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="senone",
        producer_version=senone.__version__,
    )


def any_length() -> Size:
    return jax.export.symbolic_shape(FRAMES)[0]


def _translated(
    graph: OnnxGraph, jaxpr: Any, arguments: Sequence[str], constants: Sequence[Any]
) -> list[str]:
    names = dict(zip(jaxpr.invars, arguments, strict=True))
    known = dict(zip(jaxpr.constvars, constants, strict=True))

    def name_of(atom: Any) -> str:
        """A constant is stored on its first use, because runtimes warn of unused ones."""
        dtype = atom.aval.dtype
        if isinstance(atom, Literal):
            return graph.constant(atom.val, dtype)
        return names.get(atom) or graph.constant(known[atom], dtype)

    for equation in jaxpr.eqns:
        primitive, operands = equation.primitive.name, list(map(name_of, equation.invars))
        types = ([each.aval for each in side] for side in (equation.invars, equation.outvars))
        step = Step(graph, equation.params, *types)
        results: str | Sequence[str]
        if primitive in _CALLS:
            results = _called(graph, step.params[_CALLS[primitive]], operands)
        elif primitive == "scan":
            results = _scan(step, operands)
        elif primitive in RULES:
            results = RULES[primitive](step, *operands)
        else:
            raise SenoneError(f"JAX's operation {primitive} has no ONNX form here")
        names.update(zip(equation.outvars, [results] if isinstance(results, str) else results, strict=True))
    return list(map(name_of, jaxpr.outvars))


def _called(graph: OnnxGraph, program: Any, arguments: Sequence[str]) -> list[str]:
    """A program may come with its constants, or bare."""
    return _translated(graph, getattr(program, "jaxpr", program), arguments, getattr(program, "consts", ()))


def _scan(step: Step, operands: Sequence[str]) -> list[str]:
    """The operands are constants, then the state, then sequences. The results are the state and sequences."""
    graph, program, body = step.graph, step.params["jaxpr"], step.graph.inner()
    num_states = sum(
        each.ndim == turn.ndim for each, turn in zip(step.results, program.out_avals, strict=True)
    )
    num_scanned = sum(
        each.ndim > turn.ndim for each, turn in zip(step.operands, program.in_avals, strict=True)
    )
    num_constants = len(operands) - num_states - num_scanned

    inputs = [
        value_info(body.new_name("turn"), each.dtype, each.shape) for each in program.in_avals[num_constants:]
    ]
    results = _called(body, program, [*operands[:num_constants], *(each.name for each in inputs)])
    outputs = [
        value_info(body.op("Identity", name), each.dtype, each.shape)
        for name, each in zip(results, program.out_avals, strict=True)
    ]
    # ONNX takes the number of turns from a sequence, and JAX's loop may have none.
    turns = graph.counting([step.params["length"]], 0)
    inputs.append(value_info(body.new_name("turn"), np.int64, ()))
    directions = {
        "scan_input_directions": num_scanned + 1,
        "scan_output_directions": len(outputs) - num_states,
    }
    return graph.ops(
        "Scan",
        [*operands[num_constants:], turns],
        len(outputs),
        body=helper.make_graph(body.nodes, body.new_name("body"), inputs, outputs),
        num_scan_inputs=num_scanned + 1,
        **{key: [1] * count for key, count in directions.items() if count and step.params["reverse"]},
    )
