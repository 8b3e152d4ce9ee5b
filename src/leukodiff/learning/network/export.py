"""From a trained PyTorch network to the ONNX file that is shipped."""

import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

LARGE = 10_000  # weights; the small early layers, where rounding matters most, stay exact


def to_onnx(
    network: nn.Module, side_px: int, outputs: list[str], *, any_size: bool = False, int8: bool = False
) -> bytes:
    free = {0: "batch", 1: "rows", 2: "columns"} if any_size else {0: "batch"}
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter would write the paths of the training machine into the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            (torch.zeros(2, side_px, side_px, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=outputs,
            dynamic_axes={"pixels": free},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    model = _quantised(model) if int8 else model
    _store_in_half_precision(model.graph)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """Do a transformer's large products in whole numbers, which quarters the file and is about twice as quick."""
    from leukodiff.smear import runtime  # noqa: F401, I001 (it must be the first to import onnxruntime)
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        # Seven bits for the weights, because processors without VNNI overflow with eight.
        quantize_dynamic(model, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(path)


def _store_in_half_precision(graph: onnx.GraphProto) -> None:
    """Halve the file. The runtime casts the weights back once, as it loads them, and computes in full precision."""
    for tensor in graph.initializer:
        weights, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if weights.dtype == np.float32 and weights.size >= LARGE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
