"""The network in int8 on ONNX Runtime: compiled once when fitting, and run on the CPU."""

import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from torch import Tensor, nn

from scoring.detectors.graph_edits import for_examining
from scoring.detectors.outputs import Network

# ONNX Runtime reports to its makers unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_QUANTISED = ["Conv", "Add", "Relu", "MaxPool", "AveragePool", "Concat", "Resize"]


def load_int8(path: Path, *, with_trunk: bool = False) -> Network:
    """`with_trunk` adds the trunk's two levels to a default bundle's outputs."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The runtime gives each core its own slices.
    model = for_examining(path) if with_trunk else path
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [one.name for one in session.get_inputs()]

    def network(*inputs: Tensor) -> tuple[Tensor, ...]:
        feed = {name: tensor.numpy() for name, tensor in zip(names, inputs, strict=True)}
        return tuple(map(torch.from_numpy, session.run(None, feed)))

    return network


def compile_int8(network: nn.Module, examples: Iterable[Sequence[Tensor]], path: Path) -> None:
    """Each example is a batch of the network's inputs.

    They set the range of each activation, so they must include lesions and faults.
    """
    from onnxruntime import quantization

    batches = [[part.cpu().contiguous() for part in inputs] for inputs in examples]
    names = [f"input_{index}" for index in range(len(batches[0]))]

    class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = (dict(zip(names, map(Tensor.numpy, inputs), strict=True)) for inputs in batches)

        def get_next(self) -> object:
            return next(self.feeds, None)

    # The examples are of the usual width, and any multiple of a tenth of that will do.
    slices, tenths = torch.export.Dim("slices"), torch.export.Dim("width", min=2, max=64)
    shapes = tuple({0: slices, 3: part.shape[3] // 10 * tenths} for part in batches[0])
    logging.disable(logging.WARNING)
    try:
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            exported = Path(folder, "float.onnx")
            torch.onnx.export(
                network,
                tuple(torch.zeros(2, *part.shape[1:]) for part in batches[0]),
                exported,
                input_names=names,
                dynamic_shapes=shapes,
                external_data=False,
                verbose=False,
            )
            graph = onnx.load(exported).graph
            last_conv = max(i for i, node in enumerate(graph.node) if node.op_type == "Conv")
            quantization.quantize_static(
                exported,
                path,
                Examples(),
                op_types_to_quantize=_QUANTISED,
                # What follows the convolutions is arithmetic on distances, which needs precision.
                nodes_to_exclude=[node.name for node in graph.node[last_conv + 1 :]],
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"CalibMovingAverage": True},  # The mean of each batch's range.
                per_channel=True,
                reduce_range=True,  # Full-range weights overflow on processors without VNNI.
            )
    finally:
        logging.disable(logging.NOTSET)
    model = onnx.load(path)
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input):
        del part.metadata_props[:]  # Stack traces, with the fitting machine's paths.
    onnx.save(model, path)
