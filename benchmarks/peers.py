"""The shipped network beside two general networks, each frozen, with a linear head: accuracy, then speed.

    python benchmarks/peers.py DATA

Needs the `train` extra and transformers, and downloads both networks. All three class the same cells, as `count`
finds, scales and lights them, so a cell that `count` misses is wrong for all.
"""

import random
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel

from leukodiff.classes import MACHINE_LABELS
from leukodiff.learning.evaluate.matching import are_crops, run_trial
from leukodiff.learning.evaluate.text import markdown
from leukodiff.learning.labelled import read_labelled
from leukodiff.learning.network.export import to_onnx
from leukodiff.methods.registry import load_method
from leukodiff.pipeline.options import CountOptions
from leukodiff.smear.quality import MEASURING_MPP, even_picture
from leukodiff.smear.runtime import Network

TRAINING_SETS = ("pbc", "jhu", "munich", "raabin", "krd")
OUTSIDE_SETS = ("raabin_b", "bccd", "jtsc")
EACH = 90  # training cells of each class of each set
PEER_PX = 112  # the cells' windows hold 96 pixels, so more would add no detail
METHOD = load_method()


class Frozen(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network.eval()

    def forward(self, pixels):
        mean, spread = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
        answer = self.network(((pixels / 255 - mean) / spread).permute(0, 3, 1, 2))
        return getattr(answer, "pooler_output", answer)

    @torch.no_grad()
    def features(self, windows):
        pixels = np.stack([cv2.resize(window, (PEER_PX,) * 2, interpolation=cv2.INTER_CUBIC) for window in windows])
        return torch.cat([self(batch) for batch in torch.from_numpy(pixels).split(16)]).numpy()


def cells_of(pictures):
    """Return the windows, true labels and our labels of the cells found, and the number of labelled cells."""
    matches = run_trial(pictures, CountOptions(crops=are_crops(pictures))).matches
    labelled = [match for match in matches if match.truth and match.truth.label in MACHINE_LABELS]
    found = [match for match in labelled if match.found]
    side = round(METHOD.traits.window_um / MEASURING_MPP)
    evened = [even_picture(match.found, match.source) for match in found]
    windows = [cv2.getRectSubPix(pixels, (side, side), [(len(pixels) - 1) / 2] * 2) for pixels in evened]
    return windows, np.array([m.truth.label for m in found]), np.array([m.found.label for m in found]), len(labelled)


def training_cells(data):
    windows, labels = [], []
    for name in TRAINING_SETS:
        classes = defaultdict(list)
        for picture in read_labelled(data / name, ["train"]):
            if f"{name}:{picture.cells[0].name}" not in ("jhu:eosinophil", "jhu:basophil"):
                classes[picture.cells[0].label].append(picture)
        chosen = [p for members in classes.values() for p in random.Random(0).sample(members, min(EACH, len(members)))]
        more, truth, _, _ = cells_of(chosen)
        windows, labels = windows + more, [*labels, *truth]
    return windows, labels


def cells_a_second(classify, windows):
    classify(windows[:2])
    start = time.process_time()
    classify(windows)
    return len(windows) / (time.process_time() - start)


def main(data):
    peers = {
        "ResNet-50": Frozen(timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0)),
        "DINOv2-small": Frozen(AutoModel.from_pretrained("facebook/dinov2-small")),
    }
    windows, labels = training_cells(data)
    heads = {
        name: make_pipeline(StandardScaler(), LogisticRegression(C=0.03, max_iter=500)).fit(
            peer.features(windows), labels
        )
        for name, peer in peers.items()
    }
    rows = []
    for name in TRAINING_SETS + OUTSIDE_SETS:
        tested, truth, ours, total = cells_of(read_labelled(data / name, ["test", "outside"]))
        answers = [ours, *(heads[peer].predict(peers[peer].features(tested)) for peer in peers)]
        rows.append((name, total, *(f"{100 * (said == truth).sum() / total:.1f}" for said in answers)))
    print(markdown(f"Percent right; heads fitted on {len(labels)} cells", ["Set", "Cells", "Ours", *peers], rows))

    resnet = Network(to_onnx(peers["ResNet-50"], 224, ["features"]))
    theirs = cells_a_second(resnet, [cv2.resize(window, (224, 224)) for window in windows[:100]])
    ours = cells_a_second(METHOD.classify, windows)
    rows = [("ResNet-50 at 224 px", f"{theirs:.0f}", 1), ("Ours, with outlines", f"{ours:.0f}", f"{ours / theirs:.1f}")]
    print(markdown("One core, onnxruntime", ["Network", "Cells a second", "Ratio"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
