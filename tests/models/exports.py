"""Small ONNX files with the inputs, outputs and metadata of Ultralytics' exports."""

import numpy as np
import onnx

from tectum.models.onnx_graph import Graph

METADATA = {"task": "detect", "names": {0: "Cup", 1: "fork"}, "imgsz": [64, 64], "stride": 32}


def save(file, graph, outputs, shape=(1, 3, 64, 64), **metadata):
    model = onnx.load_from_string(graph.finished({"images": 3}, outputs))
    model.graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, shape)
    )
    entries = {key: str(x) for key, x in (METADATA | metadata).items() if x is not None}
    onnx.helper.set_model_props(model, entries)
    onnx.save(model, file)
    return str(file)


def constant_export(file, *outputs, **options):
    """It gives these outputs, whatever the image."""
    graph = Graph()
    names = [graph.node("Identity", graph.constant(np.float32([x]))) for x in outputs]
    return save(file, graph, names, **options)


def cup_export(file, box, camera):
    """It finds a cup in this box of a camera's image."""
    scale = 64 / camera.width
    left, top, right, bottom = np.multiply(box, scale)
    above = (64 - camera.height * scale) / 2
    return constant_export(file, [[left, top + above, right, bottom + above, 0.9, 0]])


def redness_export(file, **options):
    """It finds one cup in the middle of 64 x 64, and is as sure as its input is red."""
    graph = Graph()
    means = graph.node("Flatten", graph.node("GlobalAveragePool", "images"))
    weight, bias = np.zeros((3, 6), "f4"), np.float32([24, 24, 40, 40, 0, 0])
    weight[0, 4] = 1
    row = graph.node("Gemm", means, graph.constant(weight), graph.constant(bias))
    return save(
        file, graph, [graph.node("Unsqueeze", row, graph.constant(np.int64([0])))], **options
    )
