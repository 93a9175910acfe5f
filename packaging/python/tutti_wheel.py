"""Zips an installed tree that has no links as a wheel: `tutti_wheel.py TREE WHEEL`. The file's name gives the tag."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import re
import stat
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OWN_LICENCES = ["LICENSE-APACHE", "LICENSE-MIT"]
LICENCES = [*OWN_LICENCES, "THIRD-PARTY-NOTICES"]
CLASSIFIERS = [
    "Operating System :: POSIX :: Linux",
    "Programming Language :: C",
    "Programming Language :: Fortran",
    "Programming Language :: Rust",
    "Topic :: System :: Distributed Computing",
]


def workspace_field(name: str) -> str:
    """tomllib would need Python 3.11."""
    found = re.search(rf'^{name} = "(.+)"$', (ROOT / "Cargo.toml").read_text(encoding="utf-8"), re.MULTILINE)
    if found is None:
        sys.exit(f"tutti: {ROOT / 'Cargo.toml'} gives no {name}")
    return found[1]


def stem() -> str:
    return f"tutti_mpi-{workspace_field('version')}"


def metadata(licence_files: list[str]) -> str:
    fields = [
        "Metadata-Version: 2.4",
        "Name: tutti-mpi",
        f"Version: {workspace_field('version')}",
        "Summary: An MPI 5.0 and OpenSHMEM runtime: mpiexec, compiler wrappers, headers and libraries",
        f"License-Expression: {workspace_field('license')}",
        *(f"License-File: {name}" for name in licence_files),
        *(f"Classifier: {classifier}" for classifier in CLASSIFIERS),
        "Description-Content-Type: text/markdown",
    ]
    if licence_files != LICENCES:
        fields.append("Dynamic: License-File")
    return "\n".join([*fields, "", (ROOT / "README.md").read_text(encoding="utf-8")])


def members(tree: Path, tag: str) -> Iterator[tuple[str, bytes, bool]]:
    """Each one's name, its content, and whether it is executable."""
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        is_executable = bool(path.stat().st_mode & stat.S_IXUSR)
        yield f"{stem()}.data/data/{path.relative_to(tree)}", path.read_bytes(), is_executable
    for name in LICENCES:
        yield f"{stem()}.dist-info/licenses/{name}", (tree / "share/doc/tutti" / name).read_bytes(), False
    yield f"{stem()}.dist-info/METADATA", metadata(LICENCES).encode(), False
    description = f"Wheel-Version: 1.0\nGenerator: tutti_wheel\nRoot-Is-Purelib: false\nTag: {tag}\n"
    yield f"{stem()}.dist-info/WHEEL", description.encode(), False


def add(archive: zipfile.ZipFile, name: str, content: bytes, is_executable: bool) -> None:
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFREG | (0o755 if is_executable else 0o644)) << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def write(tree: Path, wheel: Path) -> None:
    record_name, record = f"{stem()}.dist-info/RECORD", io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content, is_executable in members(tree, tag="-".join(wheel.stem.split("-")[-3:])):
            add(archive, name, content, is_executable)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.writerow([name, f"sha256={digest}", len(content)])
        rows.writerow([record_name, "", ""])
        add(archive, record_name, record.getvalue().encode(), is_executable=False)


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]))
