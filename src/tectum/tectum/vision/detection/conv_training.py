"""Training the convolutional head in PyTorch. The network under it stays as it is."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tectum._util.progress import Progress
from tectum.records import Array
from tectum.vision.detection.conv import LEVELS, REACH, ConvHead, head
from tectum.vision.detection.examples import Example, random_crop
from tectum.vision.detection.features import Backbone, cell_centres

CROP, BATCH = (448, 256), 4
RATE, DECAY = 4e-3, 0.05
CELLS_A_BOX = 10


def train_conv(
    examples: Sequence[Example],
    backbone: Backbone,
    steps: int,
    progress: Progress,
    start: ConvHead | None = None,
) -> ConvHead:
    """A new head, or a copy of `start` that has learnt more."""
    random = np.random.default_rng(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def batch() -> tuple[list[Example], list[Tensor]]:
        crops = [random_crop(examples, CROP, random) for _ in range(BATCH)]
        maps = map(torch.from_numpy, backbone.maps([crop.image for crop in crops]))
        return crops, [x.to(device, memory_format=torch.channels_last) for x in maps]

    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads - 1, 1))  # one core makes the batches
    try:
        with ThreadPoolExecutor(1) as pool, torch.random.fork_rng([]):
            torch.manual_seed(0)
            layers = _TorchLayers(start.weights if start else None)
            head(layers, batch()[1])
            rate = RATE / 4 if start else RATE
            optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=DECAY, fused=True)
            coming = pool.submit(batch)
            for step in progress(range(steps), steps, "Training"):
                (crops, maps), coming = coming.result(), pool.submit(batch)
                warmth = min((step + 1) / 50, 1) * (1 + math.cos(math.pi * step / steps)) / 2
                optimiser.param_groups[0]["lr"] = rate * warmth
                # Without the processor's own bfloat16, PyTorch would emulate it slowly.
                with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
                    outputs = head(layers, maps)
                optimiser.zero_grad()
                _loss(outputs, crops).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
    finally:
        torch.set_num_threads(threads)
    return ConvHead(layers.folded())


class _TorchLayers(nn.ModuleDict):
    """Layers come into being as the head first asks for them.

    New ones learn under batch normalisation; those that go on from `start` have it folded in.
    """

    def __init__(self, start: Mapping[str, Array] | None) -> None:
        super().__init__()
        self._start = start

    def conv(self, name: str, x: Tensor, channels: int, size: int, stride: int = 1) -> Tensor:
        last = name.endswith("out")
        if name not in self:
            conv = nn.Conv2d(x.shape[1], channels, size, stride, size // 2)
            assert conv.bias is not None
            if self._start:
                conv.weight.data = torch.tensor(self._start[f"{name} kernel"])
                conv.bias.data = torch.tensor(self._start[f"{name} bias"])
            elif last:
                conv.bias.data[0] = -4.0  # objects are rare
            norm = [] if last or self._start else [nn.BatchNorm2d(channels, momentum=0.03)]
            self[name] = nn.Sequential(conv, *norm).to(x.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self[name](x) if last else self[name](x).relu_()

    def joined(self, *maps: Tensor) -> Tensor:
        return torch.cat(maps, dim=1)

    def added(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def doubled(self, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2)

    def folded(self) -> dict[str, Array]:
        weights = {}
        for name, layer in self.eval().items():
            conv, *norm = layer.children()
            fused = nn.utils.fuse_conv_bn_eval(conv, norm[0]) if norm else conv  # type: ignore[type-var,arg-type]
            for part, tensor in zip(("kernel", "bias"), fused.parameters(), strict=True):
                weights[f"{name} {part}"] = tensor.detach().cpu().contiguous().numpy()
        return weights


def _loss(outputs: Sequence[Tensor], crops: Sequence[Example]) -> Tensor:
    """Each box's best cells learn it, and learn as their confidence how well they fit it."""
    device = outputs[0].device
    grids = [cell_centres(*x.shape[2:], n) for x, n in zip(outputs, LEVELS, strict=True)]
    centres = torch.tensor(np.vstack(grids), dtype=torch.float32, device=device)
    strides = centres.new_tensor(np.repeat(LEVELS, list(map(len, grids))))
    cells = torch.cat([x.flatten(2) for x in outputs], dim=2).float().transpose(1, 2)
    logits = cells[..., 0]
    reach = REACH * strides[:, None] * cells[..., 1:].clamp(-6, 4).exp()
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=2)

    def stacked(groups: list[Array]) -> tuple[Tensor, Tensor, Tensor]:
        """All crops' boxes, the crop of each, and the cells that each covers."""
        together = centres.new_tensor(np.vstack(groups))[:, None]
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        inside = ((centres > together[..., :2]) & (centres < together[..., 2:])).all(dim=2)
        return together, torch.tensor(owners, device=device), inside

    with torch.no_grad():
        truth, crop, inside = stacked([x.boxes for x in crops])
        overlap = _overlap(boxes[crop], truth)[0] * inside
        merit = logits[crop].sigmoid().sqrt() * overlap**6
        best, cell = merit.topk(CELLS_A_BOX, dim=1)
        fit = overlap.gather(1, cell)
        wanted = best / best[:, :1].clamp(min=1e-30) * fit.amax(dim=1, keepdim=True)
        crop = crop[:, None].expand_as(cell)
        # A cell that two boxes want goes to the one that it fits better.
        place = crop * logits.shape[1] + cell
        claim = fit.new_zeros(logits.numel()).scatter_reduce(0, place.ravel(), fit.ravel(), "amax")
        won = (fit > 0) & (fit == claim[place])
        crop = crop[won]
        cell = cell[won]
        wanted = wanted[won]
        truth = truth.expand(-1, CELLS_A_BOX, 4)[won]
        target = torch.zeros_like(logits).index_put((crop, cell), wanted)
        _, owner, covered = stacked([x.ignored for x in crops])
        counted = (torch.zeros_like(logits).index_add(0, owner, covered.float()) == 0) | (
            target > 0
        )
    confidence = functional.binary_cross_entropy_with_logits(
        logits, target, counted.float(), reduction="sum"
    )
    placing = ((1 - _overlap(boxes[crop, cell], truth)[1]) * wanted).sum()
    return (confidence + 6 * placing) / wanted.sum().clamp(min=10)


def _overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU, which also has a gradient where boxes lie apart."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    (low, high), (other_low, other_high) = first.chunk(2, -1), second.chunk(2, -1)
    shared = area(low.maximum(other_low), high.minimum(other_high))
    union = area(low, high) + area(other_low, other_high) - shared
    hull = area(low.minimum(other_low), high.maximum(other_high))
    return shared / union, shared / union - 1 + union / hull
