"""Writing a TFLite flatbuffer with the schema classes of `ai-edge-litert`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edge_mtmvis.exporting.quantize import Stored

BATCH = -1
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
    """Writes equal arrays once. Shapes are much of a small file, and most tensors share theirs."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, array: NDArray[Any]) -> int:  # noqa: N802
        key = array.dtype.name, array.tobytes()
        if key not in self._written:
            self._written[key] = super().CreateNumpyVector(array)
        return self._written[key]


class TfliteFile:
    """Tensors are referred to by index. `BATCH` in a shape marks the axis that can be resized."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._buffers = [schema.BufferT()]
        self._operators: list[Any] = []
        self._codes: list[str] = []
        self._integers: dict[str, int] = {}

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
        self._tensors[index].buffer = len(self._buffers)
        data = np.frombuffer(values.tobytes(), np.uint8)
        self._buffers.append(_AlignedBuffer(data))  # type: ignore[no-untyped-call]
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

    def operator(self, name: str, inputs: Sequence[int], output: int, options: Any = None) -> int:
        if name not in self._codes:
            self._codes.append(name)
        kind = "NONE" if options is None else type(options).__name__.removesuffix("T")
        self._operators.append(
            schema.OperatorT(
                opcodeIndex=self._codes.index(name),
                inputs=list(inputs),
                outputs=[output],
                builtinOptionsType=getattr(schema.BuiltinOptions, kind),
                builtinOptions=options,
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

    def encode(self, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> bytes:
        self._drop_unused(outputs.values())
        for name, index in (*inputs.items(), *outputs.items()):
            self._tensors[index].name = name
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
                    tensors=self._tensors,
                    inputs=list(inputs.values()),
                    outputs=list(outputs.values()),
                    operators=self._operators,
                )
            ],
            buffers=self._buffers,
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
