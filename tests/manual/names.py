# SPDX-License-Identifier: LGPL-2.1-or-later
"""One word for each thing: no two types have one name, unless both are private to their files.

Usage: names.py FOLDER...
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

DEFINITION = re.compile(
    r"""^(?:typedef[ ])?(?:struct|union|enum)[ ]_?(\w+)[ ]\{    # a body
      | ^\}[ ](\w+);                                            # its name, which may differ
      | ^typedef[ ](?!struct|union|enum)[^;({]*?\(?\*?(\w+)\)?(?:\[\w*\])?[;(]  # an alias or a function
    """,
    re.MULTILINE | re.VERBOSE,
)


def shared_types(path):
    names = {match[match.lastindex] for match in DEFINITION.finditer(path.read_text())}
    return {name for name in names if path.suffix == ".h" or name.startswith(("Nn", "Gst"))}


def main():
    homes = defaultdict(list)
    for folder in sys.argv[1:]:
        for path in sorted((ROOT / folder).rglob("*.[ch]")):
            for name in shared_types(path):
                homes[name].append(str(path.relative_to(ROOT)))
    faults = [f"{name} is defined in {' and '.join(paths)}" for name, paths in homes.items() if len(paths) > 1]
    if "NnPlan" not in homes:
        faults.append("NnPlan was not found, so the search is broken")
    sys.exit("\n".join(faults) or 0)


main()
