# SPDX-License-Identifier: LGPL-2.1-or-later
"""Exports well-known models with their own tools, as folders for `gst-nn test`.

    pip install -r tests/exports/requirements.txt
    python tests/exports/make_exports.py PHOTO DIR [NAME...]
    gst-nn test DIR/*/

The Hugging Face models are trained. The Ultralytics ones get random weights, scaled on PHOTO so
that outputs follow the input. Expected outputs come from ONNX Runtime with its optimisations off.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
import random_weights

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
INPUTS_TRIED = 40


def pixels(photo, width, height):
    resized = np.array(photo.resize((width, height), Image.Resampling.BILINEAR))
    return (torch.from_numpy(resized).permute(2, 0, 1)[None] / 255).contiguous()


def export_timm(name, photo, path):
    import timm

    image = (pixels(photo, 224, 224) - IMAGENET_MEAN) / IMAGENET_STD
    model = timm.create_model(name, pretrained=True).eval()
    torch.onnx.export(model, (image,), path, input_names=["input"], output_names=["logits"], verbose=False)
    return image


class NamedOutputs(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, pixel_values):
        outputs = self.model(pixel_values=pixel_values)
        return tuple(outputs[name] for name in self.names)


def export_transformers(name, loader, size, outputs, photo, path):
    import transformers

    image = (pixels(photo, *size) - IMAGENET_MEAN) / IMAGENET_STD
    model = NamedOutputs(getattr(transformers, loader).from_pretrained(name), outputs).eval()
    torch.onnx.export(model, (image,), path, input_names=["pixel_values"], output_names=outputs, verbose=False)
    return image


def export_ultralytics(name, size, photo, path, **options):
    image = pixels(photo, size, size)
    random_weights.export_ultralytics(name, image, path, **options)
    return image


EXPORTS = {
    "resnet18": partial(export_timm, "resnet18.a1_in1k"),
    "yolo11n": partial(export_ultralytics, "yolo11n", 640),
    "yolo11n-seg": partial(export_ultralytics, "yolo11n-seg", 320),
    "yolo11n-pose": partial(export_ultralytics, "yolo11n-pose", 320),
    "yolo11n-cls": partial(export_ultralytics, "yolo11n-cls", 224),
    "yolo26n": partial(export_ultralytics, "yolo26n", 320, nms=False),
    "yolo26n-raw": partial(export_ultralytics, "yolo26n", 320),
    "rtdetr-l": partial(export_ultralytics, "rtdetr-l", 256, max_det=30),
    "dinov2-small": partial(
        export_transformers, "facebook/dinov2-small", "AutoModel", (224, 224), ["last_hidden_state", "pooler_output"]
    ),
    "detr-resnet-50": partial(
        export_transformers, "facebook/detr-resnet-50", "DetrForObjectDetection", (512, 512), ["logits", "pred_boxes"]
    ),
}


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(model, options)


def without_ties(path, image):
    """The image with the faint noise that best separates the final ranks, so rounding cannot reorder them."""
    model = onnx.load(path)
    ranked = [node.output[0] for node in model.graph.node if node.op_type == "TopK"][-1:]
    if not ranked:
        return image
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in ranked)
    probe = session(model.SerializeToString())

    def smallest_gap(candidate):
        scores = probe.run(ranked, {probe.get_inputs()[0].name: candidate.numpy()})
        return min((np.abs(np.diff(row)) / np.abs(row[..., 1:])).min() for row in scores)

    best = max(((image + 0.01 * torch.randn_like(image)).clamp(0, 1) for _ in range(INPUTS_TRIED)), key=smallest_gap)
    print(f"  closest ranked scores differ by {smallest_gap(best):.1e} of their value")
    return best


def write_test_data(path, image):
    runner = session(path)
    name = runner.get_inputs()[0].name
    outputs = runner.run(None, {name: image.numpy()})
    folder = path.parent / "test_data_set_0"
    folder.mkdir(exist_ok=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(image.numpy(), name), folder / "input_0.pb")
    mirrored = runner.run(None, {name: image.flip(3).numpy()})
    nudged = runner.run(None, {name: (image * (1 + 1e-6 * torch.randn_like(image))).numpy()})
    for index, (info, output) in enumerate(zip(runner.get_outputs(), outputs, strict=True)):
        onnx.save_tensor(onnx.numpy_helper.from_array(output, info.name), folder / f"output_{index}.pb")
        signal, noise = (np.linalg.norm(other[index] - output) / np.linalg.norm(output) for other in (mirrored, nudged))
        print(f"  {info.name} {list(output.shape)}: moves {signal:.1e} in a mirror, {noise:.1e} by rounding")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=f"default: {' '.join(EXPORTS)}")
    args = parser.parse_args()
    if unknown := set(args.names) - set(EXPORTS):
        parser.error(f"unknown models: {', '.join(sorted(unknown))}")

    photo = Image.open(args.photo).convert("RGB")
    for name in args.names or EXPORTS:
        print(name, flush=True)
        torch.manual_seed(0)
        path = args.dir / name / "model.onnx"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_test_data(path, without_ties(path, EXPORTS[name](photo, path)))


if __name__ == "__main__":
    main()
