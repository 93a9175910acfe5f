"""Compares the table of functions with the MPI Forum's data. Usage: check_table.py TABLE_FOLDER"""

import json
import re
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

# The table's kinds that an ABI or Fortran must translate, under the Forum's names for them.
TRANSLATED_KINDS = {
    "ACCESS_MODE": "amode",
    "ASSERT": "assert",
    "COMMUNICATOR": "comm",
    "DATATYPE": "datatype",
    "ERRHANDLER": "errhandler",
    "FILE": "file",
    "GROUP": "group",
    "INFO": "info",
    "KEYVAL": "keyval",
    "LOGICAL": "logical",
    "MESSAGE": "message",
    "OPERATION": "op",
    "RANK": "rank",
    "RANK_NNI": "rank",
    "REQUEST": "request",
    "SESSION": "session",
    "STATUS": "status",
    "TAG": "tag",
    "THREAD_LEVEL": "thread_level",
    "WINDOW": "window",
}
WIDENING_KINDS = {"count", "displacement", "extent", "user_fn", "datarep_conversion_fn"}
# For these the table's direction follows C's `const`, not the meaning.
UNDIRECTED_KINDS = {"argc", "argv", "argument", "arguments", "buffer", "extra_state"}
NOT_IN_THE_ABI = re.compile(r".*_(c2f|f2c|c2f08|f082c|f082f|f2f08)")
# Only MPICH's and Open MPI's ABIs have these, and they are compared with those libraries.
OLDER_CHAPTERS = {"interop", "removed"}

Record = dict[str, Any]


def read_table(folder: Path) -> dict[str, dict[str, list[str]]]:
    """Each function's parameters, each with the words that describe it."""
    text = "".join(path.read_text() for path in sorted(folder.glob("*.txt")) if path.stem not in OLDER_CHAPTERS)
    return {
        f"MPI_{name}": {parameter: words.split() for parameter, words in re.findall(r"(\w+): ([\w ]+)", parameters)}
        for name, parameters in re.findall(r"^(\w+)\(([^)]*)\)", text, re.MULTILINE)
    }


def read_standard() -> dict[str, list[Record]]:
    """The parameters of each C function of the standard ABI."""
    functions = json.loads((files("pympistandard") / "data" / "apis.json").read_text()).values()
    return {
        function["name"]: [parameter for parameter in function["parameters"] if parameter["name"] != "ierror"]
        for function in functions
        if function["attributes"]["c_expressible"]
        and not function["attributes"]["callback"]
        and not function["attributes"]["predefined_function"]
        and not NOT_IN_THE_ABI.fullmatch(function["name"])
    }


def differences(ours: dict[str, list[str]], theirs: list[Record]) -> Iterator[str]:
    if list(ours) != [parameter["name"] for parameter in theirs]:
        yield "the parameters' names or order differ"
        return
    for parameter in theirs:
        name, their_kind = parameter["name"], parameter["kind"]
        *marks, kind = ours[name]
        direction = next((mark for mark in marks if mark in ("out", "inout")), "in")
        if kind not in UNDIRECTED_KINDS and name != "argc" and direction != parameter["param_direction"]:
            yield f"{name} is {direction}, not {parameter['param_direction']}"
        if kind != "range" and kind != TRANSLATED_KINDS.get(their_kind, kind):
            yield f"{name} is of kind {kind}, not {their_kind}"
        if (kind in WIDENING_KINDS) != their_kind.startswith("POLY") and not parameter["large_only"]:
            yield f"{name} of kind {kind} does not widen as {their_kind} does"
        if ("large_only" in marks) != parameter["large_only"]:
            yield f"{name} is in the wrong forms"


def main() -> int:
    table, standard = read_table(Path(sys.argv[1])), read_standard()
    problems = [f"{name} is in only one of the two" for name in table.keys() ^ standard.keys()]
    for name in table.keys() & standard.keys():
        problems += [f"{name}: {difference}" for difference in differences(table[name], standard[name])]
    print("\n".join(sorted(problems)) or f"{len(table)} functions agree")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
