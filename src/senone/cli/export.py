"""senone export RUN [--out FILE] [--node NODE]

A network as ONNX, with its splicing and normalisation. It takes one utterance's features, of any length.

  --out FILE     by default model.onnx, beside the model
  --node NODE    ScaledLogLikelihood (the default), logits, logPosterior, or a hidden layer such as layer2
  --trust CLASS  let the model import its own module, such as my_models.Encoder
"""

from collections.abc import Sequence

from senone.cli.flags import ModelFlags
from senone.core.errors import InputError
from senone.core.extras import require_extra
from senone.core.inputs import guarding_inputs


@guarding_inputs()
def main(arguments: Sequence[str]) -> None:
    parser = ModelFlags("export")
    parser.add_argument("--node")
    flags = parser.parse_args(arguments)
    if flags.out and flags.out.suffix.lower() != ".onnx":
        raise InputError(flags.out, "the name of the output must end in .onnx")
    require_extra("onnx", "onnx", "export")
    from senone.pipeline.export.network import export_network  # JAX loads only once the flags are right
    from senone.training.stored_model import model_file

    out = flags.out or model_file(flags.run).with_suffix(".onnx")
    graph = export_network(flags.run, out, flags.node, flags.trust).graph
    print(f"Wrote {out}")
    for role, values in (("input", graph.input), ("output", graph.output)):
        for value in values:
            sizes = (str(size.dim_param or size.dim_value) for size in value.type.tensor_type.shape.dim)
            print(f"  {role:<7}{value.name} [{', '.join(sizes)}]")
