"""Writing a TFLite flatbuffer with the schema classes of `ai-edge-litert`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edge_mtmvis.exporting.quantize import Grid, Stored

BATCH = -1
NO_BIAS = -1
_TYPES = {"float32": "FLOAT32", "float16": "FLOAT16", "int32": "INT32", "int8": "INT8"}
_VERSIONS = {"FULLY_CONNECTED": 5, "DEQUANTIZE": 5}
"""Where version 1 is too old: kept dimensions, and per-channel scales. TFLite 2.14 has both."""


class _AlignedBuffer(schema.BufferT):
    """Engines read weights in place with vector instructions, which need 16-byte alignment."""

    data: Any

    def Pack(self, builder: flatbuffers.Builder) -> Any:  # noqa: N802
        builder.Prep(16, len(self.data))
        return schema.BufferT.Pack(self, builder)


class _SharingBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """Writes equal arrays and tables once. Shapes are much of a small file, and most tensors share theirs."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[tuple[str, bytes], int] = {}
        self.tables: dict[str, int] = {}

    def CreateNumpyVector(self, array: NDArray[Any]) -> int:  # noqa: N802
        key = array.dtype.name, array.tobytes()
        if key not in self._written:
            self._written[key] = super().CreateNumpyVector(array)
        return self._written[key]


class _Shared:
    """A table of the schema that is written once, however many equal ones there are."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def Pack(self, builder: _SharingBuilder) -> int:  # noqa: N802
        key = f"{type(self._table)} {vars(self._table)}"
        if key not in builder.tables:
            builder.tables[key] = self._table.Pack(builder)
        return builder.tables[key]


class TfliteFile:
    """Tensors are referred to by index. `BATCH` in a shape marks the axis that can be resized."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._buffers: dict[bytes, int] = {}
        self._operators: list[Any] = []
        self._codes: list[str] = []
        self._integers: dict[str, int] = {}
        self._rounded: dict[tuple[int, Grid], int] = {}
        self._grids: dict[int, Grid] = {}

    def shape(self, tensor: int) -> list[int]:
        found = self._tensors[tensor]
        return [int(size) for size in (found.shape if found.shapeSignature is None else found.shapeSignature)]

    def each(self, tensor: int) -> int:
        return int(self._tensors[tensor].shape[0])

    def tensor(self, shape: Sequence[int], each: int = 1) -> int:
        """`each` is the size of the `BATCH` axis for one window."""
        self._tensors.append(
            schema.TensorT(
                shape=np.array([each if size == BATCH else size for size in shape], np.int32),
                shapeSignature=np.array(shape, np.int32) if BATCH in shape else None,
            )
        )
        return len(self._tensors) - 1

    def constant(self, values: NDArray[Any]) -> int:
        index = self.tensor(values.shape)
        self._tensors[index].type = getattr(schema.TensorType, _TYPES[values.dtype.name])
        self._tensors[index].buffer = self._buffers.setdefault(values.tobytes(), len(self._buffers) + 1)
        return index

    def integers(self, values: Any) -> int:
        """Axes, shapes and bounds. Operators that take the same ones share a tensor."""
        array = np.asarray(values, np.int32)
        if (key := str(array.tolist())) not in self._integers:
            self._integers[key] = self.constant(array)
        return self._integers[key]

    def weight(self, stored: Stored) -> int:
        """A float tensor, widened from narrower values if it is stored so."""
        index = self.constant(stored.values)
        if stored.values.dtype == np.float32:
            return index
        if stored.scale is not None:
            self._tensors[index].quantization = schema.QuantizationParametersT(
                scale=stored.scale.ravel(),
                zeroPoint=np.zeros(stored.scale.size, np.int64),
                quantizedDimension=int(np.argmax(stored.scale.shape)),
            )
        return self.operator("DEQUANTIZE", [index], self.tensor(stored.values.shape))

    def on_grid(self, tensor: int, grid: Grid) -> int:
        """Say what a tensor's integers stand for. One that has no values yet becomes int8."""
        found, self._grids[tensor] = self._tensors[tensor], grid
        if not found.buffer:
            found.type = schema.TensorType.INT8
        found.quantization = schema.QuantizationParametersT(
            scale=np.array([grid.scale], np.float32), zeroPoint=np.array([grid.zero_point], np.int64)
        )
        return tensor

    def quantized(self, x: int, grid: Grid) -> int:
        """What `dequantized` made from that grid is not rounded again."""
        if (x, grid) in self._rounded:
            return self._rounded[x, grid]
        return self.operator("QUANTIZE", [x], self.on_grid(self.tensor(self.shape(x)), grid))

    def dequantized(self, x: int) -> int:
        widened = self.operator("DEQUANTIZE", [x], self.tensor(self.shape(x)))
        self._rounded[widened, self._grids[x]] = x
        return widened

    def operator(self, name: str, inputs: Sequence[int], output: int, options: Any = None) -> int:
        if name not in self._codes:
            self._codes.append(name)
        kind = "NONE" if options is None else type(options).__name__.removesuffix("T")
        self._operators.append(
            schema.OperatorT(
                opcodeIndex=self._codes.index(name),
                inputs=np.array(inputs, np.int32),
                outputs=np.array([output], np.int32),
                builtinOptionsType=getattr(schema.BuiltinOptions, kind),
                builtinOptions=options and _Shared(options),
            )
        )
        return output

    def _drop_unused(self, outputs: Iterable[int]) -> None:
        """Engines run every operator of a file, even one whose result nothing reads."""
        needed, kept = set(outputs), []
        for operator in reversed(self._operators):
            if operator.outputs[0] in needed:
                needed.update(operator.inputs)
                kept.append(operator)
        self._operators = kept[::-1]

    def unmark_batch(self, ports: Collection[int]) -> None:
        """Keep `BATCH` only on the ports, which saves 1 kB. It comes last, in a file with no SLICE.

        Engines work out the other shapes when the inputs are resized, but take a SLICE's output as fixed.
        """
        for index, tensor in enumerate(self._tensors):
            if index not in ports:
                tensor.shapeSignature = None

    def encode(self, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> bytes:
        self._drop_unused(outputs.values())
        for name, index in (*inputs.items(), *outputs.items()):
            self._tensors[index].name = name
        contents = [np.frombuffer(content, np.uint8) for content in self._buffers]
        numbers = [getattr(schema.BuiltinOperator, name) for name in self._codes]
        model = schema.ModelT(
            version=3,
            description="edge-mtmvis",
            operatorCodes=[
                schema.OperatorCodeT(
                    deprecatedBuiltinCode=min(number, 127), builtinCode=number, version=_VERSIONS.get(name, 1)
                )
                for name, number in zip(self._codes, numbers, strict=True)
            ],
            subgraphs=[
                schema.SubGraphT(
                    tensors=[_Shared(tensor) for tensor in self._tensors],
                    inputs=list(inputs.values()),
                    outputs=list(outputs.values()),
                    operators=self._operators,
                )
            ],
            buffers=[schema.BufferT(), *map(_AlignedBuffer, contents)],
            signatureDefs=[
                schema.SignatureDefT(
                    inputs=[schema.TensorMapT(*port) for port in inputs.items()],
                    outputs=[schema.TensorMapT(*port) for port in outputs.items()],
                    signatureKey="serving_default",
                )
            ],
        )
        builder = _SharingBuilder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
