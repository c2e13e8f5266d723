# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fetches DETR (Apache-2.0) from Hugging Face, and writes it to the ONNX file that is named."""

import json
import sys
from pathlib import Path

import numpy as np
from exporting import Network, Ports, fetch

REPOSITORY = "facebook/detr-resnet-50"
WEIGHTS = ("model.safetensors", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81")
LABELS = ("config.json", "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6")
WIDTH, HEADS, LAYERS, QUERIES = 256, 8, 6, 100

# The height follows the frame's proportions. DETR is sure of itself, so its doubtful boxes are mostly wrong.
SETTINGS = """\
family=detr
input-width=640
threshold=0.8
"""


class Detr(Network):
    def positions(self, features: str) -> str:
        """For each cell, sines and cosines of its row, and then of its column."""
        grid = self.add("Expand", self.constant(1, np.float32), self.add("Shape", features, start=2))
        index = np.arange(WIDTH // 2)
        rates = self.constant(2 * np.pi / 10000 ** (index // 2 * 4 / WIDTH), np.float32)
        halves = []
        for axis in range(2):
            places = self.add("CumSum", grid, self.constant(axis))
            places = self.add("Reshape", self.add("Div", places, self.add("ReduceMax", places)), self.constant([-1, 1]))
            angles = self.add("Add", self.add("Mul", places, rates), self.constant(index % 2 * np.pi / 2, np.float32))
            halves.append(self.add("Sin", angles))
        return self.add("Concat", *halves, axis=1)

    def norm(self, x: str, layer: str) -> str:
        return self.add("LayerNormalization", x, f"{layer}.weight", f"{layer}.bias")

    def heads(self, x: str, layer: str, order: list[int]) -> str:
        x = self.add("Reshape", self.linear(x, layer), self.constant([-1, HEADS, WIDTH // HEADS]))
        return self.add("Transpose", x, perm=order)

    def attend(self, x: str, places: str, other: str, other_places: str, layer: str) -> str:
        queries = self.heads(self.add("Add", x, places), f"{layer}.q_proj", [1, 0, 2])
        queries = self.add("Mul", queries, self.constant((WIDTH / HEADS) ** -0.5, np.float32))
        keys = self.heads(self.add("Add", other, other_places), f"{layer}.k_proj", [1, 2, 0])
        shares = self.add("Softmax", self.add("MatMul", queries, keys))
        y = self.add("MatMul", shares, self.heads(other, f"{layer}.v_proj", [1, 0, 2]))
        y = self.add("Reshape", self.add("Transpose", y, perm=[1, 0, 2]), self.constant([1, -1, WIDTH]))
        return self.norm(self.add("Add", x, self.linear(y, f"{layer}.out_proj")), f"{layer}_layer_norm")

    def feed_forward(self, x: str, layer: str) -> str:
        y = self.linear(self.add("Relu", self.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
        return self.norm(self.add("Add", x, y), f"{layer}.final_layer_norm")

    def detect(self, image: str) -> None:
        features = self.resnet(image, "model.backbone.conv_encoder.model.", [3, 4, 6, 3])
        features = self.add("Conv", features, "model.input_projection.weight", "model.input_projection.bias")
        places = self.positions(features)
        cells = self.add("Transpose", self.add("Reshape", features, self.constant([1, WIDTH, -1])), perm=[0, 2, 1])
        for layer in (f"model.encoder.layers.{i}" for i in range(LAYERS)):
            cells = self.feed_forward(self.attend(cells, places, cells, places, f"{layer}.self_attn"), layer)

        x, queries = self.constant(np.zeros((1, QUERIES, WIDTH)), np.float32), "model.query_position_embeddings.weight"
        for layer in (f"model.decoder.layers.{i}" for i in range(LAYERS)):
            x = self.attend(x, queries, x, queries, f"{layer}.self_attn")
            x = self.feed_forward(self.attend(x, queries, cells, places, f"{layer}.encoder_attn"), layer)
        x = self.norm(x, "model.decoder.layernorm")

        self.linear(x, "class_labels_classifier", "logits")
        for i in range(3):
            x = self.linear(self.add("Relu", x) if i else x, f"bbox_predictor.layers.{i}")
        self.add("Sigmoid", x, name="pred_boxes")


def main(path: Path) -> None:
    net = Detr(fetch(REPOSITORY, *WEIGHTS))
    net.detect("image")
    labels = json.loads(fetch(REPOSITORY, *LABELS).read_text())["id2label"]
    outputs: Ports = {"logits": [1, QUERIES, len(labels) + 1], "pred_boxes": [1, QUERIES, 4]}
    net.save(path, {"image": [1, 3, "height", "width"]}, outputs, labels, SETTINGS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
