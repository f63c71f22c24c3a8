"""Changes made to a default bundle's int8 graph as it loads. None alters a result."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

_TRUNK_READERS = ("teacher.layer3.0.conv1.", "context.0.")
"""A convolution that reads each of the trunk's levels."""
_STEM_SHAPE = (1, 7, 7)


def for_examining(path: Path) -> bytes:
    """With the trunk's two levels as further outputs."""
    model = onnx.load(path)
    graph = model.graph
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    for reader in _TRUNK_READERS:
        level = next(node.input[0] for node in convolutions if node.input[1].startswith(reader))
        graph.output.add().name = level
    _fold_stem(graph, convolutions[0])
    return bytes(model.SerializeToString())


def _fold_stem(graph: onnx.GraphProto, stem: onnx.NodeProto) -> None:
    """A 7x7 kernel with a stride of 2 is a 4x4 kernel on 2x2 blocks, which runs faster."""
    makers = {name: node for node in graph.node for name in node.output}
    weights = next(one for one in graph.initializer if one.name == makers[stem.input[1]].input[0])
    kernel = numpy_helper.to_array(weights)
    if kernel.shape[1:] != _STEM_SHAPE:
        return
    blocks = np.pad(kernel[:, 0], ((0, 0), (1, 0), (1, 0))).reshape(-1, 4, 2, 4, 2)
    folded = blocks.transpose(0, 2, 4, 1, 3).reshape(-1, 4, 4, 4)
    weights.CopyFrom(numpy_helper.from_array(folded, weights.name))
    del stem.attribute[:]
    stem.attribute.append(helper.make_attribute("pads", [2, 2, 1, 1]))

    bands, restored = graph.input[0].name, stem.input[0]
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] == restored:
            node.input[0] = bands
    makers[makers[restored].input[0]].input[0] = "blocks"
    graph.node.insert(0, helper.make_node("SpaceToDepth", [bands], ["blocks"], blocksize=2))
    del graph.value_info[:]
