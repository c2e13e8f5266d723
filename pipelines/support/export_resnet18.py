# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fetches timm's ResNet-18 (Apache-2.0) from Hugging Face, and writes it to the ONNX file that is named."""

import json
import sys
from pathlib import Path

from exporting import Network, fetch

WEIGHTS = (
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
# timm's repository does not name ImageNet's classes; this one does.
LABELS = ("microsoft/resnet-50", "config.json", "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e")

SETTINGS = """\
family=classifier
resize-mode=crop
interpolation=area
mean=123.675,116.28,103.53
std=58.395,57.12,57.375
"""


def main(path: Path) -> None:
    net = Network(fetch(*WEIGHTS))
    x = net.add("GlobalAveragePool", net.resnet("image", "", [2, 2, 2, 2]))
    net.linear(net.add("Flatten", x), "fc", "logits")
    labels = json.loads(fetch(*LABELS).read_text())["id2label"]
    net.save(path, {"image": [1, 3, 224, 224]}, {"logits": [1, 1000]}, labels, SETTINGS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
