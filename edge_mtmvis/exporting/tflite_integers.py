"""Integer layers in TFLite, spelled so that LiteRT, TFLite 2.14, TFLite Micro and Vela all take them."""

from ai_edge_litert import schema_py_generated as schema

from edge_mtmvis.exporting.quantize import Stored, tap_names
from edge_mtmvis.exporting.tflite_file import NO_BIAS
from edge_mtmvis.exporting.tflite_graph import Lowering, Node


def integer_layer(low: Lowering, product: Node, matrix: Stored) -> int:
    """The float result of a product and its ReLU. The output's grid starts at zero, which is the ReLU."""
    file, (source, name) = low.file, product.input
    given, (before, after) = low.get(source), matrix.activations
    taken = file.quantized(given, before)
    # Transposed, as both operators read them. TFLite Micro would otherwise keep a copy in its arena.
    weights = file.on_grid(file.constant(matrix.values.swapaxes(-1, -2)), matrix.grid)
    result = file.on_grid(low.new(product.output[0]), after)
    if matrix.values.ndim == 2:
        options = schema.FullyConnectedOptionsT(keepNumDims=True)
        file.operator("FULLY_CONNECTED", [taken, weights, NO_BIAS], result, options)
    else:
        file.operator("BATCH_MATMUL", [taken, weights], result, schema.BatchMatMulOptionsT(adjY=True))
    output = file.dequantized(result)
    if low.taps is not None:
        # An output needs a tensor of its own, and one layer's result may be given to the next.
        tapped = given, file.dequantized(taken), output
        copies = [low.emit("MUL", [tensor, low.number(1)], tensor) for tensor in tapped]
        low.taps.update(zip(tap_names(name), copies, strict=True))
    return output
