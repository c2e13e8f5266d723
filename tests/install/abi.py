# SPDX-License-Identifier: LGPL-2.1-or-later
"""Usage: abi.py RELEASED_HEADER OUTPUT

Writes a C file that compiles and links only if today's headers and libraries keep what the release
declared: the values of constants, the places and types of fields, and the types of functions.
"""

import re
import sys
from pathlib import Path

# Only the library allocates these, one at a time, so they may grow at their end.
MAY_GROW = {"GstNnClass", "GstNnMask", "GstNnDetails", "GstNnObject", "GstNnResultsMeta", "GstNnTensorMeta"}


def require(condition, subject):
    return f'_Static_assert({condition}, "{subject} differs from the release");'


def constants(text):
    for body in re.findall(r"typedef enum \{(.*?)\}", text, re.S):
        yield "enum {" + re.sub(r"\b(?=NNE_|GST_NN_)", "RELEASED_", body) + "};"
        for name in re.findall(r"(?m)^ +(\w+)", body):
            yield require(f"(int) {name} == (int) RELEASED_{name}", name)
    for name, value in re.findall(r"(?m)^#define (\w+) (\(?-?\d+\)?)$", text):
        yield require(f"{name} == {value}", name)


def structs(text):
    for body, name in re.findall(r"typedef struct (?:\w+ )?\{(.*?)\} (\w+);", text, re.S):
        old = f"Released{name}"
        yield f"typedef struct {{{body}}} {old};"
        yield require(f"sizeof({name}) {'>=' if name in MAY_GROW else '=='} sizeof({old})", f"the size of {name}")
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            if not field.endswith("reserved"):
                types = ", ".join(f"__typeof__((({struct} *) 0)->{field})" for struct in (name, old))
                yield require(f"offsetof({name}, {field}) == offsetof({old}, {field})", f"{name}.{field}")
                yield require(f"__builtin_types_compatible_p({types})", f"the type of {name}.{field}")


def functions(text):
    """A second declaration must agree with the first."""
    yield from re.findall(r"typedef [\w *]+\(\*\w+\)\(.*?\);", text, re.S)
    declarations = re.findall(r"(?m)^(?:NNE|GST_NN)_API [^;]+;", text)
    yield from declarations
    names = [re.search(r"(\w+)\(", declaration)[1] for declaration in declarations]
    yield "const GCallback released_functions[] = {" + ", ".join(f"G_CALLBACK({name})" for name in names) + "};"


released, output = map(Path, sys.argv[1:])
lines = ["#include <gst/nn/nn.h>", "#include <nnengine/nnengine.h>"]
for kind in (constants, structs, functions):
    found = list(kind(released.read_text()))
    assert len(found) > 10, f"{released} has no {kind.__name__}"
    lines += found
output.write_text("\n".join(lines) + "\n")
