# SPDX-License-Identifier: LGPL-2.1-or-later
"""Well-known architectures with random weights that behave like trained ones."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch


@torch.no_grad()
def condition(model: torch.nn.Module, image: torch.Tensor) -> None:
    """Scales a fresh network on an image, so that signals neither die out nor turn chaotic."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.weight.uniform_(0.4, 0.7)
            layer.bias.normal_(0.5, 0.2)
            layer.momentum = 1.0
            layer.train()
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            layer.weight.normal_(0, 2 / layer.weight[0].numel() ** 0.5)
        elif isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            layer.weight.normal_(0, 0.3 / layer.in_features**0.5)
    model(torch.cat([image, image.flip(2), image.flip(3), 1 - image]))
    model.eval()


def export_timm(name: str, image: torch.Tensor, path: Path) -> torch.nn.Module:
    import timm

    model: torch.nn.Module = timm.create_model(name)
    condition(model, image[:1])
    torch.onnx.export(model, (image,), path, input_names=["input"], opset_version=17, dynamo=False)
    return model


def export_ultralytics(name: str, image: torch.Tensor, path: Path, **options: Any) -> None:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    import ultralytics

    model = (ultralytics.RTDETR if name.startswith("rtdetr") else ultralytics.YOLO)(f"{name}.yaml")
    condition(model.model, image)
    with tempfile.TemporaryDirectory() as folder:
        model.model.pt_path = f"{folder}/{name}.pt"  # the exporter writes beside this
        shutil.move(model.export(format="onnx", imgsz=list(image.shape[2:]), **options), path)
