# SPDX-License-Identifier: LGPL-2.1-or-later
"""Fails if a fact of the public interface, a line of the snapshot, no longer holds.

Additions pass; record them with `ninja -C build update-api`.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

PUBLIC_NAMES = {
    "libgstnnfilter": "gst_plugin_nnfilter_",
    "libgstnn-1": "gst_nn_|gst_buffer_.*_nn_",
    "libnnengine-1": "nne_",
}


def property_facts(element, spec):
    access = "".join(
        letter
        for letter, flag in [("r", GObject.ParamFlags.READABLE), ("w", GObject.ParamFlags.WRITABLE)]
        if spec.flags & flag
    )
    yield f"{spec.value_type.name} {access}"
    if access == "rw":
        default = element.get_property(spec.name)
        yield f"default {getattr(default, 'value_nick', default)}"
    if hasattr(spec, "minimum"):
        yield f"from {spec.minimum} to {spec.maximum}"
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        yield from (f"value {number} {value.value_nick}" for number, value in spec.enum_class.__enum_values__.items())


def caps_facts(caps):
    if caps.is_any():
        yield "ANY"
    for index in range(caps.get_size()):
        structure = caps.get_structure(index)
        kind = f"{structure.get_name()}({caps.get_features(index).to_string()})"
        yield kind
        for field, values in re.findall(r"([\w-]+)=\(\w+\)(\{.*?\}|\[.*?\]|[^,;]+)", structure.to_string()):
            choices = values.strip("{ }").split(", ") if values.startswith("{") else [values]
            yield from (f"{kind} {field}={choice.removeprefix('(string)')}" for choice in choices)


def element_facts():
    Gst.init(None)
    for factory in Gst.Registry.get().get_feature_list_by_plugin("nnfilter"):
        name, element = factory.get_name(), factory.create()
        yield f"element {name}"
        for spec in element.list_properties():
            if spec.owner_type.name.startswith("GstNn"):
                yield from (f"property {name} {spec.name}: {fact}" for fact in property_facts(element, spec))
        for template in factory.get_static_pad_templates():
            yield from (f"pad {name} {template.name_template}: {fact}" for fact in caps_facts(template.get_caps()))


def symbol_facts(library):
    name = library.name.split(".")[0]
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    for symbol in (line.split()[-1] for line in listing.splitlines()):
        if not symbol.startswith("_") and "_PRIVATE_" not in symbol:
            assert re.match(PUBLIC_NAMES[name], symbol), f"{library.name} exports {symbol}, which is not public"
            yield f"symbol {name} {symbol}"
    headers = subprocess.check_output(["objdump", "--private-headers", library], text=True)
    yield from (f"soname {soname}" for soname in re.findall(r"SONAME +(\S+\.so\.\d+)", headers))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--update", action="store_true")
    options = parser.parse_args()

    facts = set(element_facts()).union(*map(symbol_facts, options.libraries))
    if options.update:
        options.snapshot.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    recorded = options.snapshot.read_text().splitlines()
    assert recorded, "the snapshot is empty"
    if lost := [fact for fact in recorded if fact not in facts]:
        sys.exit("Removed or changed, though users rely on it:\n" + "\n".join(lost))


main()
