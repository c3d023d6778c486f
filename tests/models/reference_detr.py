"""transformers' own DETR, as the reference for tests and benchmarks."""

import json
import math
import re

from safetensors.numpy import load_file, save_file

from tectum.models.description import DEFAULT_DETECTOR
from tectum.models.fetching import model_config, model_file

RESNET_NAMES = (
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"layer(\d)\.(\d+)\.", lambda x: f"encoder.stages.{int(x[1]) - 1}.layers.{x[2]}."),
    (r"\.conv(\d)\.", lambda x: f".layer.{int(x[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda x: f".layer.{int(x[1]) - 1}.normalization."),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)


def save_reference(folder):
    """The published weights on transformers' ResNet, since timm's would need torchvision."""
    from transformers import DetrImageProcessorPil, ResNetConfig

    def renamed(name):
        for pattern, replacement in RESNET_NAMES if "backbone" in name else ():
            name = re.sub(pattern, replacement, name)
        return name

    weights = {renamed(name): x for name, x in load_file(model_file(DEFAULT_DETECTOR)).items()}
    weights = {name: x for name, x in weights.items() if "num_batches_tracked" not in name}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = model_config(DEFAULT_DETECTOR) | {
        "backbone": None,
        "use_timm_backbone": False,
        "backbone_config": ResNetConfig(out_features=["stage4"]).to_dict(),
    }
    (folder / "config.json").write_text(json.dumps(config))
    DetrImageProcessorPil().save_pretrained(folder)
    return folder


class ReferenceDetr:
    """With transformers' own resizing, normalisation and decoding."""

    def __init__(self, folder, size, most_zoom=math.inf):
        from transformers import DetrForObjectDetection, DetrImageProcessorPil

        self.network = DetrForObjectDetection.from_pretrained(folder).eval()
        self.processor = DetrImageProcessorPil()
        self.size, self.most_zoom = size, most_zoom

    def __call__(self, image):
        """The box, label and score of each query, for a BGR image."""
        import torch

        short = int(min(self.size, self.most_zoom * min(image.shape[:2])))
        size = {"shortest_edge": short, "longest_edge": 1333}
        inputs = self.processor(image[..., ::-1].copy(), size=size, return_tensors="pt")
        with torch.inference_mode():
            outputs = self.network(**inputs)
        (found,) = self.processor.post_process_object_detection(outputs, -1, [image.shape[:2]])
        labels = [self.network.config.id2label[number] for number in found["labels"].tolist()]
        return found["boxes"].numpy(), labels, found["scores"].numpy()
