"""The three networks. Each takes uint8 pictures as (batch, rows, columns, 3), just as `count` passes them."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from leukodiff.methods.network.kinds import KIND_NAMES
from leukodiff.smear.lighting import GLASS

BACKBONE = "mobilenetv3_large_100.ra_in1k"
EMBEDDING = 192
MIDDLE = slice(24, 72)  # of a window of 96 pixels


def _darkness(pixels: Tensor) -> Tensor:
    """Zero for bare glass, so that the padding of a convolution looks like more glass."""
    return (GLASS - pixels.permute(0, 3, 1, 2).float()) / 70


def _convolution(before: int, after: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    # An even kernel halves a picture without shifting it by half a pixel.
    padding = dilation * (size - 1) // 2
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, padding, dilation, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)
    )


class Classifier(nn.Module):
    """Gives the middle cell's embedding, from which a linear head tells its kind, and its masks at half size."""

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = timm.create_model(BACKBONE, pretrained=pretrained, features_only=True)
        channels = [16, 24, 40, 112, 960]
        self.embed = nn.Sequential(nn.Linear(channels[-1], EMBEDDING, bias=False), nn.BatchNorm1d(EMBEDDING))
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(EMBEDDING, len(KIND_NAMES)))
        widths = [16, 16, 32, 32]
        self.across = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in zip(channels, widths, strict=False))
        self.merge = nn.ModuleList([_convolution(16, 16), _convolution(32, 16), _convolution(32, 32)])
        self.finest = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 2, 3, padding=1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # Each channel gets the same contrast in the middle, which takes out most of a stain's depth and hue.
        darkness = _darkness(pixels)
        contrast = darkness[:, :, MIDDLE, MIDDLE].square().mean((2, 3), keepdim=True).sqrt() + 0.25
        stages = self.backbone(1.6 - 2 * darkness / contrast)  # about the range that ImageNet's pictures have
        embedding = self.embed(stages[-1].mean((2, 3)))
        masks = self.across[3](stages[3])
        for level in (2, 1, 0):
            masks = functional.interpolate(self.merge[level](masks), scale_factor=2) + self.across[level](stages[level])
        return embedding, self.finest(masks)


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
