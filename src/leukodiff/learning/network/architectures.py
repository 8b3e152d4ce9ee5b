"""The networks. Each takes uint8 pictures as (batch, rows, columns, 3), just as `count` passes them."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from leukodiff.learning.network.cell_samples import WINDOW_PX
from leukodiff.learning.network.targets import TRAINED_CLASSES
from leukodiff.smear.lighting import GLASS

EMBEDDING = 192
MIDDLE = slice(WINDOW_PX // 4, WINDOW_PX * 3 // 4)
INNER_PX = 112  # of the window, which holds the largest cell
INNER = slice((WINDOW_PX - INNER_PX) // 2, (WINDOW_PX + INNER_PX) // 2)


def _darkness(pixels: Tensor) -> Tensor:
    """Zero for bare glass, so that the padding of a convolution looks like more glass."""
    return (GLASS - pixels.permute(0, 3, 1, 2).float()) / 70


def _convolution(before: int, after: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    # An even kernel halves a picture without shifting it by half a pixel.
    padding = dilation * (size - 1) // 2
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, padding, dilation, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)
    )


def _normalised(pixels: Tensor, hue_removed: float) -> tuple[Tensor, Tensor]:
    """Give the window's middle one contrast, which takes out a stain's depth and some of its hue.

    Returns the pictures, in about the range that ImageNet's have, and the log of the contrast that each channel had.
    Without that, a dark red cell and a smooth nucleus would be the same grey disc.
    """
    darkness = _darkness(pixels)
    contrast = (darkness[:, :, MIDDLE, MIDDLE].square().mean((2, 3), keepdim=True).sqrt() + 0.25).log()
    taken_out = hue_removed * contrast + (1 - hue_removed) * contrast.mean(1, keepdim=True)
    return 1.6 - 2 * darkness / taken_out.exp(), 2 * contrast.flatten(1)


def _embedder(features: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(features, EMBEDDING, bias=False), nn.BatchNorm1d(EMBEDDING))


def _head() -> nn.Sequential:
    return nn.Sequential(nn.Dropout(0.1), nn.Linear(EMBEDDING, len(TRAINED_CLASSES)))


class SmallClassifier(nn.Module):
    """Gives the middle cell's embedding, from which a linear head tells its class, and its masks at half size."""

    backbone_name = "mobilenetv3_large_100.ra_in1k"

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        backbone: Any = timm.create_model(self.backbone_name, pretrained=pretrained, features_only=True)
        channels = backbone.feature_info.channels()
        self.backbone, self.embed, self.head = backbone, _embedder(channels[-1] + 3), _head()
        widths = [8, 16, 32, 32]
        self.across = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in zip(channels, widths, strict=False))
        self.merge = nn.ModuleList([_convolution(16, 8), _convolution(32, 16), _convolution(32, 32)])
        self.finest = nn.Sequential(nn.ReLU(), nn.Conv2d(8, 2, 3, padding=1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pictures, contrast = _normalised(pixels, 1)
        stages = self.backbone(pictures)
        embedding = self.embed(torch.cat([stages[-1].mean((2, 3)), contrast], dim=1))
        masks = self.across[3](stages[3])
        for level in (2, 1, 0):
            masks = functional.interpolate(self.merge[level](masks), scale_factor=2) + self.across[level](stages[level])
        return embedding, self.finest(masks)


class LargeClassifier(nn.Module):
    """A vision transformer, for a second opinion. It gives the embedding alone.

    To halve its cost it leaves out the window's corners, then all but the cell itself, and the last two blocks.
    """

    backbone_name = "vit_small_patch14_dinov2.lvd142m"
    BLOCKS, FROZEN, WIDE_BLOCKS = 10, 2, 6

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        whole: Any = timm.create_model(self.backbone_name, pretrained=pretrained, img_size=INNER_PX)
        self.patches, self.blocks = whole.patch_embed.proj, whole.blocks[: self.BLOCKS]
        self.norm = nn.LayerNorm(whole.embed_dim, elementwise_affine=False)
        across = torch.arange(8) - 3.5
        distances = torch.hypot(across[:, None], across).flatten()
        # Sorted from the middle outwards, so that the nearest patches are always the first tokens.
        self.order = nn.Buffer(distances.argsort(stable=True)[:52])
        self.positions = nn.Buffer(whole.pos_embed.detach()[:, 1:][:, self.order])
        self.class_token = nn.Buffer((whole.cls_token + whole.pos_embed[:, :1]).detach())
        self.embed, self.head = _embedder(2 * whole.embed_dim + 3), _head()
        self.patches.requires_grad_(False)
        for depth, block in enumerate(self.blocks):
            block.attn.fused_attn = False  # on so few tokens, plain products are quicker
            block.requires_grad_(depth >= self.FROZEN)
            block.pace = 0.1 * 0.85 ** (self.BLOCKS - 1 - depth)  # what the early blocks know holds for any picture

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        pictures, contrast = _normalised(pixels, 0.5)
        # Half precision is much quicker where the processor has it, and only slower elsewhere.
        quick = self.training and (pixels.is_cuda or torch.cpu._is_avx512_bf16_supported())
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=quick):
            patches = self.patches(pictures[:, :, INNER, INNER]).flatten(2).transpose(1, 2)
            tokens = torch.cat(
                [self.class_token.expand(pixels.shape[0], -1, -1), patches[:, self.order] + self.positions], 1
            )
            for depth, block in enumerate(self.blocks):
                tokens = block(tokens[:, :33] if depth == self.WIDE_BLOCKS else tokens)
        tokens = self.norm(tokens.float())
        return (self.embed(torch.cat([tokens[:, 0], tokens[:, 1:25].mean(1), contrast], dim=1)),)


def new_classifiers(*, pretrained: bool) -> nn.ModuleDict:
    """In the order in which a count asks them."""
    small, large = SmallClassifier(pretrained=pretrained), LargeClassifier(pretrained=pretrained)
    return nn.ModuleDict({"small": small, "large": large})


class Detector(nn.Module):
    """For each square of 4 pixels: the log odds that a nucleated cell has its centre there, and the way to it."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(3, 16, 4, 2), _convolution(16, 16), _convolution(16, 32, 4, 2))
        self.blocks = nn.ModuleList(_convolution(32, 32, dilation=dilation) for dilation in (1, 2, 1, 2, 1))
        self.head = nn.Conv2d(32, 3, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0]))  # few squares hold a centre

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.stem(_darkness(pixels))
        for block in self.blocks:
            features = features + block(features)
        answer: Tensor = self.head(features)
        return answer


class ScaleEstimator(nn.Module):
    """For a patch of raw pixels: log odds for each of `bins` scales, that red cells show, and that it is a film."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            _convolution(3, 16, 4, 2),
            _convolution(16, 32, 4, 2),
            _convolution(32, 32),
            _convolution(32, 64, 4, 2),
            _convolution(64, 64),
            _convolution(64, 96, 1),
        )
        self.head = nn.Sequential(nn.Linear(192, 128), nn.ReLU(), nn.Linear(128, bins + 2))

    def forward(self, pixels: Tensor) -> Tensor:
        light = pixels.permute(0, 3, 1, 2).float()
        glass = functional.avg_pool2d(light, 2).amax((2, 3), keepdim=True) + 1
        features = self.features(3 * (1 - light / glass))
        answer: Tensor = self.head(torch.cat([features.mean((2, 3)), features.amax((2, 3))], dim=1))
        return answer
