# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes small TFLite files.

A FlatBuffer's table is a dictionary from a field's number to its value: a NumPy scalar, an array, a string,
another table, or a list of tables.
"""

import io
import struct
import zipfile

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8

TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9}
CUSTOM = 32

# Each operator's code and, after a colon, the kind of its options.
OPERATORS = """
ADD=0:11 AVERAGE_POOL_2D=1:5 CONCATENATION=2:10 CONV_2D=3:1 DEPTHWISE_CONV_2D=4:2 DEPTH_TO_SPACE=5:94 DEQUANTIZE=6
EMBEDDING_LOOKUP=7 FLOOR=8 FULLY_CONNECTED=9:8 L2_NORMALIZATION=11:12 L2_POOL_2D=12:5 LOCAL_RESPONSE_NORMALIZATION=13:13
LOGISTIC=14 LSTM=16 MAX_POOL_2D=17:5 MUL=18:21 RELU=19 RELU_N1_TO_1=20 RELU6=21 RESHAPE=22:17 RESIZE_BILINEAR=23:15
SOFTMAX=25:9 SPACE_TO_DEPTH=26:19 TANH=28 PAD=34 GATHER=36:23 BATCH_TO_SPACE_ND=37 SPACE_TO_BATCH_ND=38 TRANSPOSE=39
MEAN=40:27 SUB=41:28 DIV=42:29 SQUEEZE=43:30 STRIDED_SLICE=45:32 EXP=47 TOPK_V2=48 SPLIT=49:35 LOG_SOFTMAX=50 CAST=53
PRELU=54 MAXIMUM=55 ARG_MAX=56:40 MINIMUM=57 LESS=58 NEG=59 PADV2=60 GREATER=61 GREATER_EQUAL=62 LESS_EQUAL=63 SELECT=64
SLICE=65 SIN=66 TRANSPOSE_CONV=67:49 TILE=69 EXPAND_DIMS=70 EQUAL=71 NOT_EQUAL=72 LOG=73 SUM=74:27 SQRT=75 RSQRT=76
SHAPE=77:55 POW=78 ARG_MIN=79:57 REDUCE_PROD=81:27 REDUCE_MAX=82:27 PACK=83:59 LOGICAL_OR=84 ONE_HOT=85:61
LOGICAL_AND=86 LOGICAL_NOT=87 UNPACK=88:64 REDUCE_MIN=89:27 FLOOR_DIV=90 REDUCE_ANY=91:27 SQUARE=92 ZEROS_LIKE=93
FILL=94 FLOOR_MOD=95 RANGE=96 RESIZE_NEAREST_NEIGHBOR=97:74 LEAKY_RELU=98:75 SQUARED_DIFFERENCE=99 MIRROR_PAD=100:77
ABS=101 SPLIT_V=102:79 CEIL=104 REVERSE_V2=105 ADD_N=106 GATHER_ND=107 COS=108 WHERE=109 RANK=110 ELU=111 QUANTIZE=114
ROUND=116 HARD_SWISH=117 NON_MAX_SUPPRESSION_V4=120 NON_MAX_SUPPRESSION_V5=121 SCATTER_ND=122 SELECT_V2=123 DENSIFY=124
BATCH_MATMUL=126:101 CUMSUM=128:102 BROADCAST_TO=130 CONV_3D=132:106 REDUCE_ALL=140:27 BROADCAST_ARGS=145 GELU=150:116
RELU_0_TO_1=152 SIGN=158
"""
CODES = {name: [*map(int, rest.split(":")), 0][:2] for name, rest in (word.split("=") for word in OPERATORS.split())}


def _align(out, multiple, ahead=0):
    out += bytes(-(len(out) + ahead) % multiple)
    return len(out)


def _link(out, place, value):
    struct.pack_into("<I", out, place, _append(out, value) - place)


def _append(out, value):
    if isinstance(value, dict):
        places = [8 + 8 * field if field in value else 0 for field in range(max(value, default=-1) + 1)]
        fields = _align(out, 2)
        out += np.array([4 + 2 * len(places), 8 + 8 * len(places), *places], "<u2").tobytes()
        start = _align(out, 8)
        out += struct.pack("<i", start - fields) + bytes(4 + 8 * len(places))
        for field, member in value.items():
            place = start + places[field]
            if isinstance(member, np.generic):
                out[place : place + member.nbytes] = member.tobytes()
            else:
                _link(out, place, member)
        return start

    start = _align(out, 16, 4)
    value = value.encode() if isinstance(value, str) else value
    out += struct.pack("<I", len(value))
    if isinstance(value, list):
        out += bytes(4 * len(value))
        for index, member in enumerate(value):
            _link(out, start + 4 + 4 * index, member)
    else:
        out += bytes(value) + b"\0"
    return start


def flatbuffer(root, identifier):
    out = bytearray(bytes(4) + identifier)
    _link(out, 0, root)
    return bytes(out)


def flexbuffer(entries):
    """A map of numbers and booleans, four bytes wide."""
    keys = sorted(entries)
    out, places = bytearray(), []
    for key in keys:
        places.append(len(out))
        out += key.encode() + b"\0"
    first_key = _align(out, 4) + 4
    out += struct.pack("<I", len(keys))
    for place in places:
        out += struct.pack("<I", len(out) - place)
    out += struct.pack("<III", len(out) - first_key, 4, len(keys))
    values = len(out)
    for key in keys:
        out += struct.pack("<f" if isinstance(entries[key], float) else "<i", entries[key])
    out += bytes({int: 1, float: 3, bool: 26}[type(entries[key])] << 2 | 2 for key in keys)
    return bytes(out) + struct.pack("<IBB", len(out) - values, 9 << 2 | 2, 4)


def ints(*numbers):
    return np.array(numbers, i32)


class Model:
    def __init__(self):
        self.tensors, self.steps, self.codes, self.inputs, self.outputs = [], [], [], [], []
        self.buffers = [b""]
        self.metadata, self.files = None, {}

    def tensor(self, shape, dtype="float32", quantization=None, name=None, fields=None):
        """`quantization` is a scale and a zero point, or lists of them and their axis."""
        table = {0: ints(*shape), 1: u8(TYPES[np.dtype(dtype).name]), 3: name or f"t{len(self.tensors)}"}
        if quantization:
            scales, zeros, axis = (*quantization, 0)[:3]
            table[4] = {2: np.array(scales, f32).ravel(), 3: np.array(zeros, np.int64).ravel(), 6: i32(axis)}
        self.tensors.append(table | (fields or {}))
        return len(self.tensors) - 1

    def input(self, *arguments, **keywords):
        self.inputs.append(self.tensor(*arguments, **keywords))
        return self.inputs[-1]

    def output(self, *arguments, **keywords):
        self.outputs.append(self.tensor(*arguments, **keywords))
        return self.outputs[-1]

    def constant(self, array, quantization=None, fields=None):
        self.buffers.append(array.tobytes())
        fields = {2: i32(len(self.buffers) - 1)} | (fields or {})
        return self.tensor(array.shape, array.dtype, quantization, fields=fields)

    def step(self, operator, inputs, outputs, options=None):
        """A custom operator's options are bytes. Gives the first output."""
        code, kind = CODES.get(operator, (CUSTOM, 0))
        self.codes.append({0: u8(min(code, 127)), 3: i32(code)} | ({1: operator} if code == CUSTOM else {}))
        self.codes[-1][2] = i32(2 if operator == "BROADCAST_TO" else 1)  # its first version
        table = {0: i32(len(self.steps)), 1: ints(*inputs), 2: ints(*outputs)}
        self.steps.append(table | ({3: u8(kind), 4: options or {}} if kind else {5: options or b""}))
        return outputs[0]

    def describe(self, mean=None, std=None, labels=None, output=0, detector=None):
        """Adds TFLite's metadata. `labels` is the text of a file for each locale, and `detector` MediaPipe's table."""
        units = [{0: u8(1), 1: {0: np.array(mean, f32), 1: np.array(std, f32)}}] if mean else []
        files = [{0: f"labels{locale}.txt", 2: u8(2), 3: locale} for locale in labels or {}]
        self.files |= {f"labels{locale}.txt": text for locale, text in (labels or {}).items()}
        outputs = [{6: files} if index == output else {} for index in range(len(self.outputs))]
        custom = [{0: "DETECTOR_METADATA", 1: flatbuffer(detector, b"V001")}] if detector else []
        self.metadata = flatbuffer({3: [{2: [{4: units}], 3: outputs, 9: custom}]}, b"M001")

    def _flatbuffer(self, buffers):
        subgraph = {0: self.tensors, 1: ints(*self.inputs), 2: ints(*self.outputs), 3: self.steps}
        root = {0: i32(3), 1: self.codes, 2: [subgraph], 4: buffers}
        if self.metadata:
            root |= {4: [*buffers, {0: self.metadata}], 6: [{0: "TFLITE_METADATA", 1: i32(len(buffers))}]}
        return flatbuffer(root, b"TFL3")

    def bytes(self, weights_after=False):
        data = self._flatbuffer([{0: buffer} if buffer else {} for buffer in self.buffers])
        if weights_after:
            places, rest = [], bytearray()
            for buffer in self.buffers:
                places.append((len(rest), len(buffer)))
                rest += buffer + bytes(-len(buffer) % 16)
            start = 16
            for _ in range(2):
                data = self._flatbuffer([{1: np.uint64(start + at), 2: np.uint64(n)} if n else {} for at, n in places])
                start = len(data) + -len(data) % 16
            data = data.ljust(start, b"\0") + rest
        file = io.BytesIO(data)
        if self.files:
            with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
                for name, text in self.files.items():
                    archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        return file.getvalue()
