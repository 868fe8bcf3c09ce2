"""Each of JAX's primitives that holds no further program has a translation into ONNX's operators."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from senone.core.errors import SenoneError
from senone.pipeline.export.graph import OnnxGraph, Size


class Step(NamedTuple):
    """This is one use of a primitive. Operands and results are known by their `shape` and `dtype`."""

    graph: OnnxGraph
    params: dict[str, Any]
    operands: Sequence[Any]
    results: Sequence[Any]

    @property
    def shape(self) -> tuple[Size, ...]:
        return self.results[0].shape

    def number(self, value: float) -> str:
        return self.graph.constant(value, self.operands[0].dtype)


Rule = Callable[..., str | Sequence[str]]
"""This leads from a step and the names of its operands to the names of its results."""

_SAME_OPERATOR = {
    **{name.lower(): name for name in ("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Sign", "Max", "Min")},
    **{name.lower(): name for name in ("Exp", "Log", "Pow", "Sqrt", "Sin", "Cos", "Tanh", "Erf", "Floor")},
    **{"logistic": "Sigmoid", "eq": "Equal", "lt": "Less", "gt": "Greater"},
    **{"le": "LessOrEqual", "ge": "GreaterOrEqual"},
}
_BEFORE_THE_START = np.iinfo(np.int64).min


def _operator(kind: str) -> Rule:
    return lambda step, *operands: step.graph.op(kind, *operands)


def _logical(kind: str) -> Rule:
    return lambda step, *operands: step.graph.op(
        kind if step.operands[0].dtype == bool else f"Bitwise{kind}", *operands
    )


def _reduction(kind: str) -> Rule:
    def rule(step: Step, x: str) -> str:
        graph, is_logical = step.graph, step.operands[0].dtype == bool
        x, axes = graph.cast(x, np.int32) if is_logical else x, graph.sizes(step.params["axes"])
        reduced = graph.op(kind, x, axes, keepdims=0, noop_with_empty_axes=1)
        return graph.cast(reduced, bool) if is_logical else reduced

    return rule


def _select(step: Step, which: str, if_false: str, if_true: str) -> str:
    op = step.graph.op
    if step.results[0].dtype == bool:  # ONNX Runtime has no Where for these
        return op("Or", op("And", which, if_true), op("And", op("Not", which), if_false))
    return op("Where", which, if_true, if_false)


def _broadcast(step: Step, x: str) -> str:
    placed = dict(zip(step.params["broadcast_dimensions"], step.operands[0].shape, strict=True))
    shape = tuple(placed.get(axis, 1) for axis in range(len(step.shape)))
    x = step.graph.reshape(x, shape)
    return x if shape == step.shape else step.graph.op("Expand", x, step.graph.sizes(step.shape))


def _stack(step: Step, *parts: str) -> str:
    graph, axis = step.graph, step.params["axis"]
    return graph.op("Concat", *(graph.op("Unsqueeze", x, graph.sizes([axis])) for x in parts), axis=axis)


def _split(step: Step, x: str) -> list[str]:
    sizes = step.graph.sizes(step.params["sizes"])
    return step.graph.ops("Split", [x, sizes], len(step.results), axis=int(step.params["axis"]))


def _unstack(step: Step, x: str) -> list[str]:
    graph, axis = step.graph, step.params["axis"]
    return [graph.op("Gather", x, graph.scalar(index), axis=axis) for index in range(len(step.results))]


def _slice(step: Step, x: str) -> str:
    axes = range(len(step.shape))
    bounds = step.params["start_indices"], step.params["limit_indices"]
    return step.graph.op(
        "Slice", x, *map(step.graph.sizes, (*bounds, axes, step.params["strides"] or [1] * len(axes)))
    )


def _reverse(step: Step, x: str) -> str:
    axes = step.params["dimensions"]
    back = [-1] * len(axes)
    return step.graph.op(
        "Slice", x, *map(step.graph.sizes, (back, [_BEFORE_THE_START] * len(axes), axes, back))
    )


def _within(graph: OnnxGraph, starts: str, last: Size) -> str:
    """XLA moves a slice that would reach outside its array."""
    return graph.op("Min", graph.op("Max", graph.cast(starts, np.int64), graph.scalar(0)), graph.scalar(last))


def _dynamic_slice(step: Step, x: str, *starts: str) -> str:
    graph, sizes = step.graph, zip(starts, step.operands[0].shape, step.shape, strict=True)
    each = (graph.reshape(_within(graph, start, whole - part), [1]) for start, whole, part in sizes)
    firsts = graph.op("Concat", *each, axis=0)
    return graph.op("Slice", x, firsts, graph.op("Add", firsts, graph.sizes(step.shape)))


def _pad(step: Step, x: str, value: str) -> str:
    before, after, between = zip(*step.params["padding_config"], strict=True)
    if any(between):
        raise SenoneError("padding between values has no ONNX form")
    return step.graph.op("Pad", x, step.graph.sizes([*before, *after]), value)


def _iota(step: Step) -> str:
    graph = step.graph
    numbers = graph.cast(graph.counting(step.shape, step.params["dimension"]), step.results[0].dtype)
    return graph.op("Expand", numbers, graph.sizes(step.shape))


def _gather(step: Step, x: str, indices: str) -> str:
    """Values are found by their place in the flat operand. Trailing axes that are taken whole stay."""
    graph, numbers, shape = step.graph, step.params["dimension_numbers"], step.shape
    whole, sizes = step.operands[0].shape, step.params["slice_sizes"]
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    sliced = [axis for axis in range(len(whole)) if axis not in dropped]
    batch_axes = [axis for axis in range(len(shape)) if axis not in numbers.offset_dims]
    runs_along = dict(zip(sliced, numbers.offset_dims, strict=True))
    for axis, of_indices in zip(
        numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True
    ):
        runs_along[axis] = batch_axes[of_indices]

    flat = len(whole)
    while (
        flat - 1 in sliced and runs_along[flat - 1] == len(shape) - 1 and sizes[flat - 1] == whole[flat - 1]
    ):
        flat, shape = flat - 1, shape[:-1]
    places = graph.scalar(0)
    for axis in range(flat):
        terms = [graph.op("Mul", places, graph.scalar(whole[axis]))]
        if axis in runs_along:
            terms.append(graph.counting(shape, runs_along[axis]))
        if axis in numbers.start_index_map:
            starts = graph.op("Gather", indices, graph.scalar(numbers.start_index_map.index(axis)), axis=-1)
            starts = graph.reshape(
                starts, [size if each in batch_axes else 1 for each, size in enumerate(shape)]
            )
            terms.append(_within(graph, starts, whole[axis] - sizes[axis]))
        places = reduce(lambda total, term: graph.op("Add", total, term), terms)
    rows = graph.reshape(x, [math.prod(whole[:flat]), *whole[flat:]])
    return graph.op("Gather", rows, graph.op("Expand", places, graph.sizes(shape)))


def _product(step: Step, left: str, right: str) -> str:
    """The product is [batch..., rows, sum] times [batch..., sum, columns]."""
    graph, matrices = step.graph, []
    for side, (x, summed, batch) in enumerate(
        zip((left, right), *step.params["dimension_numbers"], strict=True)
    ):
        shape = step.operands[side].shape
        free = [axis for axis in range(len(shape)) if axis not in (*summed, *batch)]
        groups = [*([axis] for axis in batch), *((summed, free) if side else (free, summed))]
        x = graph.transpose(x, [axis for group in groups for axis in group])
        is_matrix = len(free) == len(summed) == 1
        matrices.append(
            x
            if is_matrix
            else graph.reshape(x, [math.prod(shape[axis] for axis in group) for group in groups])
        )
    return graph.reshape(graph.op("MatMul", *matrices), step.shape)


def _convolution(step: Step, x: str, kernel: str) -> str:
    graph, params = step.graph, step.params
    if set(params["lhs_dilation"]) != {1} or params["batch_group_count"] != 1:
        raise SenoneError("a transposed convolution has no ONNX form here")
    x_axes, kernel_axes, result_axes = params["dimension_numbers"]
    before, after = zip(*params["padding"], strict=True)
    # Padding is a step of its own, because under a stride it depends on the length.
    padded = graph.op("Pad", graph.transpose(x, x_axes), graph.sizes([0, 0, *before, 0, 0, *after]))
    result = graph.op(
        "Conv",
        padded,
        graph.transpose(kernel, kernel_axes),
        strides=list(params["window_strides"]),
        dilations=list(params["rhs_dilation"]),
        group=params["feature_group_count"],
    )
    return graph.transpose(result, np.argsort(result_axes).tolist())


RULES: dict[str, Rule] = {
    **{name: _operator(kind) for name, kind in _SAME_OPERATOR.items()},
    **{kind.lower(): _logical(kind) for kind in ("And", "Or", "Xor", "Not")},
    **{f"reduce_{name}": _reduction(f"Reduce{name.title()}") for name in ("sum", "max", "min")},
    **dict.fromkeys(("copy", "stop_gradient", "optimization_barrier"), lambda step, *operands: operands),
    "reduce_or": _reduction("ReduceMax"),
    "reduce_and": _reduction("ReduceMin"),
    "ne": lambda step, x, y: step.graph.op("Not", step.graph.op("Equal", x, y)),
    "rem": lambda step, x, y: step.graph.op("Mod", x, y, fmod=1),
    "square": lambda step, x: step.graph.op("Mul", x, x),
    "integer_pow": lambda step, x: step.graph.op("Pow", x, step.number(step.params["y"])),
    "rsqrt": lambda step, x: step.graph.op("Reciprocal", step.graph.op("Sqrt", x)),
    "log1p": lambda step, x: step.graph.op("Log", step.graph.op("Add", x, step.number(1))),
    "expm1": lambda step, x: step.graph.op("Sub", step.graph.op("Exp", x), step.number(1)),
    "erfc": lambda step, x: step.graph.op("Sub", step.number(1), step.graph.op("Erf", x)),
    "clamp": lambda step, low, x, high: step.graph.op("Min", step.graph.op("Max", x, low), high),
    "cumsum": lambda step, x: step.graph.op(
        "CumSum", x, step.graph.scalar(step.params["axis"]), reverse=int(step.params["reverse"])
    ),
    "convert_element_type": lambda step, x: step.graph.cast(x, step.results[0].dtype),
    "dim_as_value": lambda step: step.graph.cast(
        step.graph.scalar(step.params["dim"]), step.results[0].dtype
    ),
    "transpose": lambda step, x: step.graph.transpose(x, step.params["permutation"]),
    "reshape": lambda step, x: step.graph.reshape(
        step.graph.transpose(x, step.params["dimensions"] or ()), step.shape
    ),
    "squeeze": lambda step, x: step.graph.reshape(x, step.shape),
    "tile": lambda step, x: step.graph.op("Tile", x, step.graph.sizes(step.params["reps"])),
    "concatenate": lambda step, *parts: step.graph.op("Concat", *parts, axis=step.params["dimension"]),
    "select_n": _select,
    "broadcast_in_dim": _broadcast,
    "stack": _stack,
    "unstack": _unstack,
    "split": _split,
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "rev": _reverse,
    "pad": _pad,
    "iota": _iota,
    "gather": _gather,
    "dot_general": _product,
    "conv_general_dilated": _convolution,
}
