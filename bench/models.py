# SPDX-License-Identifier: LGPL-2.1-or-later
"""The benchmark's models, and how each gets its file, its input and its reference outputs."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from measure import Array, Case


@dataclass(frozen=True)
class Model:
    shape: tuple[int, ...]
    pixel_range: tuple[float, float] = (-1, 1)
    timm: str | None = None  # the architecture to generate, if there is no file
    ultralytics: str | None = None
    keep_module: bool = False
    quantize: tuple[str, str] | None = None  # a float model, and the function in quantize.py for it


MODELS = {
    "mobilenet_v2": Model((1, 3, 224, 224), timm="mobilenetv2_100"),
    "yolox_nano": Model((1, 3, 416, 416), (0, 255)),
    "yunet_n_dynamic": Model((1, 3, 640, 640), (0, 255)),
    "nanodet_m_320": Model((1, 3, 320, 320), (-2, 2)),
    "ultraface_rfb320": Model((1, 3, 240, 320)),
    "resnet18": Model((1, 3, 224, 224), timm="resnet18"),
    "resnet50": Model((1, 3, 224, 224), timm="resnet50"),
    "yolo11n": Model((1, 3, 640, 640), (0, 1), ultralytics="yolo11n"),
    "vit_tiny": Model((1, 3, 224, 224), timm="vit_tiny_patch16_224", keep_module=True),
    "mobilenet_v2_x16": Model((16, 3, 224, 224), timm="mobilenetv2_100"),
    "resnet50_x16": Model((16, 3, 224, 224), timm="resnet50"),
    "vit_tiny_x16": Model((16, 3, 224, 224), timm="vit_tiny_patch16_224", keep_module=True),
    "selfie_landscape": Model((1, 144, 256, 3), (0, 1)),
    "deeplabv3_257": Model((1, 257, 257, 3)),
    "yolov8n_dynquant": Model((1, 3, 640, 640), (0, 1)),
    "ultraface_qdq": Model((1, 3, 240, 320)),
    "ultraface_qlinear": Model((1, 3, 240, 320)),
    "deeplabv3_qdq": Model((1, 257, 257, 3), quantize=("deeplabv3_257", "statically")),
    "ppocr_lstm_dynquant": Model((1, 3, 32, 320), quantize=("ppocr_rec_lstm", "dynamically")),
}
SETS = {
    "gpu": {
        "mobile": ["mobilenet_v2", "yolox_nano", "yunet_n_dynamic", "nanodet_m_320", "ultraface_rfb320"],
        "heavy": ["resnet18", "resnet50", "yolo11n", "vit_tiny"],
        "batch": ["mobilenet_v2_x16", "resnet50_x16", "vit_tiny_x16"],
    },
    "cpu": {
        "cpu": ["yolox_nano", "nanodet_m_320", "ultraface_rfb320", "selfie_landscape", "deeplabv3_257"],
        "quantised": ["yolov8n_dynquant", "ultraface_qdq", "ultraface_qlinear", "deeplabv3_qdq", "ppocr_lstm_dynquant"],
        "tflite": [
            "face_detection_short_range",
            "face_landmark",
            "hand_landmark_lite",
            "palm_detection_lite",
            "pose_detection",
            "selfie_segmentation",
        ],
        "tflite-quantised": ["mobilenet_v1_quant", "deeplabv3_quant", "movenet_int8", "ssd_traffic_quant"],
    },
}


def _picture(model: Model) -> Array:
    """Noise that falls off with frequency, as a photograph's detail does."""
    noise = np.fft.fftn(np.random.default_rng(0).normal(size=model.shape))
    frequency = np.sqrt(sum(axis**2 for axis in np.ix_(*map(np.fft.fftfreq, model.shape))))
    field = np.fft.ifftn(noise / (frequency + 0.01) ** 1.5).real
    return np.interp(field / field.std(), (-2.5, 2.5), model.pixel_range).astype(np.float32)


def _generate(model: Model, picture: Array, case: Case) -> None:
    import random_weights
    import torch

    torch.manual_seed(0)
    draft = case.folder / "draft.onnx"
    if model.timm:
        module = random_weights.export_timm(model.timm, torch.from_numpy(picture), draft)
        if model.keep_module:
            torch.save(module, case.module_file)
    elif model.ultralytics:
        random_weights.export_ultralytics(model.ultralytics, torch.from_numpy(picture), draft)
    draft.rename(case.model)


def _quantize(source: Path, method: str, picture: Array, target: Path) -> None:
    import quantize

    draft = target.with_name("draft.onnx")
    getattr(quantize, method)(source, {_input_name(source): picture}, draft)
    draft.rename(target)


def _input_name(path: Path) -> str:
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    return str(next(value.name for value in graph.input if value.name not in weights))


def _reference(case: Case, picture: Array, runtime: str) -> list[Array]:
    if runtime == "torch":
        import torch
        from peers.pytorch import load_module, run_module

        with torch.no_grad():
            return [output.numpy() for output in run_module(load_module(case), torch.from_numpy(picture))]
    from peers.ort import open_session

    return list(open_session(case, threads=1, optimise=False).run(None, {case.input_name: picture}))


def prepare(name: str, options: Namespace) -> Case:
    folder = options.work_dir / name
    folder.mkdir(parents=True, exist_ok=True)
    if name not in MODELS:
        from peers.litert import make_case

        return make_case(name, options, _picture(Model((256, 256, 3), (0, 255))))
    model = MODELS[name]
    picture = _picture(model)
    path = options.models_dir / name / "model.onnx"
    if not path.exists() and (model.timm or model.ultralytics or model.quantize):
        path = folder / "model.onnx"
        if not path.exists() and model.quantize:
            source, method = model.quantize
            _quantize(options.models_dir / source / "model.onnx", method, picture, path)
        elif not path.exists():
            _generate(model, picture, Case(path, folder, "", model.shape))
    case = Case(path, folder, _input_name(path), model.shape, name in SETS["cpu"]["quantised"])
    np.save(case.input_file, picture)
    np.savez(case.reference_file, *_reference(case, picture, options.reference))
    return case
