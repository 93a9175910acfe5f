"""Compares the interfaces in the sources of the Fortran modules with the MPI Forum's data.

Usage: check_fortran.py FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pympistandard  # type: ignore[import-untyped]

# The data gives this receive buffer the intent of an input.
WRONG_INTENT = {("mpi_precv_init", "buf")}
ENTITY = re.compile(r"(\w+)(\([^)]*\))?")
OLD_DECLARATION = re.compile(r"(<type>|type\(\w+\)|integer\(kind=\w+\)|character\*\(\*\)|double precision|\w+) (.*)")
SYNONYMS = {"<type>": "type(*)", "character*(*)": "character", "character(len=*)": "character"}


class Dummy(NamedTuple):
    type: str
    rank: int | str
    attributes: frozenset[str]


def parse(text: str) -> dict[str, Dummy]:
    """The dummy arguments of one procedure, in their order."""
    joined = text.lower().replace("&\n", "").removeprefix("abstract interface").strip()
    head, *lines = (line.strip() for line in joined.splitlines())
    declared = {}
    for line in lines:
        if line.startswith(("use", "import", "!", "end")):
            continue
        old = None if "::" in line else OLD_DECLARATION.fullmatch(line)
        left, right = old.groups() if old else line.split(" :: ")
        kind, *attributes = left.split(", ")
        kind = "character" if kind.startswith("character") else SYNONYMS.get(kind, kind)
        for name, shape in ENTITY.findall(right):
            rank: int | str = shape.count(",") + 1 if shape else 0
            if kind == "type(*)":
                rank = "any"
            declared[name] = Dummy(kind, rank, frozenset(attributes) - {"dimension(..)", "target"})
    return {name: declared[name] for name in re.findall(r"\w+", head[head.rindex("(") :])}


def read(path: Path) -> dict[str, dict[str, Dummy]]:
    bodies = re.finditer(r"^ +(?:SUBROUTINE|FUNCTION) (\w+)\(.*?END ", path.read_text(), re.MULTILINE | re.DOTALL)
    return {re.sub(r"_f08(ts)?$", "", body[1].lower()): parse(body[0]) for body in bodies}


def differences(name: str, ours: dict[str, Dummy] | None, wanted: dict[str, Dummy]) -> Iterator[str]:
    if ours is None or list(ours) != list(wanted):
        yield f"{name}: has {ours and list(ours)}, the standard has {list(wanted)}"
        return
    for argument, right in wanted.items():
        dummy = ours[argument]
        # ASYNCHRONOUS may be added: the data leaves it off a few arguments that outlive the call.
        if "asynchronous" not in right.attributes:
            dummy = dummy._replace(attributes=dummy.attributes - {"asynchronous"})
        if dummy != right and (name.removeprefix("p").removesuffix("_c"), argument) not in WRONG_INTENT:
            yield f"{name}: {argument} is {dummy}, the standard has {right}"


def large_form(entry: Any) -> dict[str, Dummy] | None:
    """Leaves out the forms that differ only in address and count kinds, which are the same kind."""
    if not entry.has_embiggenment():
        return None
    plain, large = parse(str(entry.express.f08)), parse(str(entry.express.embiggen.f08))
    return large if str(plain).replace("address", "count") != str(large).replace("address", "count") else None


def check(folder: Path) -> Iterator[str]:
    old, new = read(folder / "mpi.f90"), read(folder / "mpi_f08.f90")
    for key, entry in pympistandard.PROCEDURES.items():
        for name in (key, f"p{key}"):
            if entry.express.f90:
                yield from differences(name, old.get(name), parse(str(entry.express.f90)))
            if entry.express.f08:
                yield from differences(name, new.get(name), parse(str(entry.express.f08)))
                if large := large_form(entry):
                    yield from differences(f"{name}_c", new.get(f"{name}_c"), large)
    for name, entry in pympistandard.CALLBACKS.items():
        if entry.express.f08:
            yield from differences(name, new.get(name), parse(str(entry.express.f08)))


if __name__ == "__main__":
    pympistandard.use_api_version(1)
    sys.exit("\n".join(check(Path(sys.argv[1]))) or None)
