"""The network in int8 on ONNX Runtime: compiled once when fitting, and run on the CPU."""

import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from scoring.detectors.outputs import Network
from scoring.flatten import BAND_ROWS, COLUMNS

# ONNX Runtime reports to its makers unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_INPUT = "bands"
_QUANTISED = ["Conv", "Add", "Relu", "MaxPool", "AveragePool", "Concat", "Resize"]


def load_int8(path: Path) -> Network:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The runtime gives each core its own slices.
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda bands: tuple(map(torch.from_numpy, session.run(None, {_INPUT: bands.numpy()})))


def compile_int8(network: nn.Module, examples: Iterable[Tensor], path: Path) -> None:
    """`examples` set the range of each activation, so they must include lesions and faults."""
    import onnx
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = ({_INPUT: bands.cpu().numpy()} for bands in examples)

        def get_next(self) -> object:
            return next(self.feeds, None)

    shape = {0: torch.export.Dim("slices"), 3: 32 * torch.export.Dim("width", min=2, max=64)}
    logging.disable(logging.WARNING)
    try:
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            exported = Path(folder, "float.onnx")
            torch.onnx.export(
                network,
                (torch.zeros(2, 1, BAND_ROWS, COLUMNS),),
                exported,
                input_names=[_INPUT],
                dynamic_shapes=(shape,),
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
