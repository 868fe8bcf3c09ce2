"""This builds an ONNX graph, whose sizes may depend on the number of frames."""

import ast
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 18, 8
"""These are the versions of ONNX 1.13. The newest are refused by the runtimes of their day."""
FRAMES = "frames"
"""This is the one symbol in sizes, and the name of the int64[1] value that holds it."""

Size = Any
"""This is an int, or JAX's expression in `FRAMES`."""

_SIZE_OPERATORS = {
    **{"Add": "Add", "Sub": "Sub", "Mult": "Mul", "Pow": "Pow"},
    **{"mod": "Mod", "max": "Max", "min": "Min"},
}


@dataclass(frozen=True)
class OnnxGraph:
    """Values go by their names."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    initializers: dict[tuple[object, ...], onnx.TensorProto] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def inner(self) -> "OnnxGraph":
        """Make the graph of a loop's body, which sees this graph's values and shares its constants."""
        return replace(self, nodes=[])

    def new_name(self, kind: str) -> str:
        return f"{kind}:{next(self._numbers)}"

    def ops(self, kind: str, inputs: Sequence[str], num_outputs: int, **attributes: Any) -> list[str]:
        outputs = [self.new_name(kind) for _ in range(num_outputs)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def name(self, value: str, name: str) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> str:
        array = np.asarray(values, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.initializers:
            self.initializers[key] = numpy_helper.from_array(array, self.new_name("constant"))
        return self.initializers[key].name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def sizes(self, sizes: Sequence[Size]) -> str:
        """Make an int64 vector."""
        if all(isinstance(size, int | np.integer) for size in sizes):
            return self.constant(sizes, np.int64)
        expressions = (ast.parse(str(size).replace("^", "**"), mode="eval").body for size in sizes)
        return self.op("Concat", *map(self._evaluated, expressions), axis=0)

    def scalar(self, size: Size) -> str:
        return self.reshape(self.sizes([size]), ())

    def reshape(self, value: str, shape: Sequence[Size]) -> str:
        return self.op("Reshape", value, self.sizes(shape), allowzero=1)

    def transpose(self, value: str, order: Sequence[int]) -> str:
        return value if list(order) == sorted(order) else self.op("Transpose", value, perm=list(order))

    def counting(self, shape: Sequence[Size], axis: int) -> str:
        """0, 1, 2, ... along an axis of `shape`, as int64, with a size of 1 along the others."""
        numbers = self.op("Range", self.scalar(0), self.scalar(shape[axis]), self.scalar(1))
        return self.reshape(numbers, [size if each == axis else 1 for each, size in enumerate(shape)])

    def _evaluated(self, size: ast.expr) -> str:
        match size:
            case ast.Constant(int(number)):
                return self.sizes([number])
            case ast.UnaryOp(ast.USub(), operand):
                return self.op("Neg", self._evaluated(operand))
            case ast.BinOp(left, operator, right):
                return self.op(_SIZE_OPERATORS[type(operator).__name__], *map(self._evaluated, (left, right)))
            case ast.Call(ast.Name("floordiv"), operands):  # ONNX's Div rounds towards zero
                top, bottom = map(self._evaluated, operands)
                return self.op("Div", self.op("Sub", top, self.op("Mod", top, bottom)), bottom)
            case ast.Call(ast.Name(function), operands):
                return self.op(_SIZE_OPERATORS[function], *map(self._evaluated, operands))
        return ast.unparse(size)  # the symbol


def value_info(name: str, dtype: DTypeLike, shape: Sequence[Size]) -> onnx.ValueInfoProto:
    sizes = [size if isinstance(size, int) else str(size) for size in shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), sizes)
