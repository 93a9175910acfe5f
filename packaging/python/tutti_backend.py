"""The hooks by which pip and its kin build Tutti from source (PEP 517). `cargo xtask dist` does the work."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from tutti_wheel import LICENCES, OWN_LICENCES, ROOT, metadata, stem, workspace_field

SETTINGS = "tutti.profile=release, tutti.profile=dev and tutti.prefix=ABSOLUTE_PATH"


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, object] | None = None, metadata_directory: str | None = None
) -> str:
    flags = dist_flags(config_settings or {})
    if sys.platform != "linux":
        sys.exit(f"tutti: Tutti runs only on Linux, and this is {sys.platform}")
    cargo = find_cargo()
    require_c_compiler()
    with tempfile.TemporaryDirectory() as folder:
        command = [cargo, "xtask", "dist", "--only", "wheel", "--out", folder, *flags]
        if subprocess.run(command, cwd=ROOT, env={**os.environ, "PYTHON": sys.executable}, check=False).returncode:
            sys.exit("tutti: the build failed; the lines above say why")
        (wheel,) = Path(folder).iterdir()
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Mapping[str, object] | None = None
) -> str:
    """Lets a resolver learn the name and version without a build."""
    folder = Path(metadata_directory, f"{stem()}.dist-info")
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(metadata(LICENCES), encoding="utf-8")
    return folder.name


def build_sdist(sdist_directory: str, config_settings: Mapping[str, object] | None = None) -> str:
    name, sources, description = f"{stem()}.tar.gz", source_files(), metadata(OWN_LICENCES).encode()
    with tarfile.open(Path(sdist_directory, name), "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for path in sources:
            archive.add(path, f"{stem()}/{path.relative_to(ROOT)}", recursive=False, filter=without_owner)
        member = tarfile.TarInfo(f"{stem()}/PKG-INFO")
        member.size, member.mtime = len(description), int(time.time())
        archive.addfile(member, io.BytesIO(description))
    return name


def dist_flags(settings: Mapping[str, object]) -> list[str]:
    """Settings of other names are meant for other packages."""
    flags = []
    for name, value in settings.items():
        if (name, value) == ("tutti.profile", "dev"):
            flags.append("--dev")
        elif name == "tutti.prefix" and isinstance(value, str) and os.path.isabs(value):
            flags += ["--from", value]
        elif name.startswith("tutti.") and (name, value) != ("tutti.profile", "release"):
            sys.exit(f"tutti: there is no setting {name}={value}; there are {SETTINGS}")
    return flags


def find_cargo() -> str:
    """A shell that was open while rustup was installed lacks its folder in PATH."""
    rustups = os.path.join(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
    cargo = shutil.which("cargo") or shutil.which("cargo", path=rustups)
    if cargo is None:
        sys.exit(
            f"tutti: building from source needs Rust {workspace_field('rust-version')} or later, and cargo is not in "
            "PATH. Install Rust with rustup, or install Tutti's wheel, which needs no compiler."
        )
    return cargo


def require_c_compiler() -> None:
    """rustc links with `cc`, whatever `CC` says."""
    for compiler in ["cc", *os.environ.get("CC", "").split()[:1]]:
        if shutil.which(compiler) is None:
            sys.exit(
                f"tutti: building from source needs a C compiler, and {compiler} is not in PATH. "
                "Install gcc, or install Tutti's wheel, which needs no compiler."
            )


def source_files() -> list[Path]:
    """In a checkout, what git tracks. In an unpacked sdist, all but what a build leaves."""
    if (ROOT / ".git").exists():
        listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        paths = [ROOT / os.fsdecode(name) for name in listing.split(b"\0")]
    else:
        tops = [path for path in ROOT.iterdir() if path.name not in ("PKG-INFO", "dist", "target")]
        paths = [path for top in tops for path in [top, *top.rglob("*")] if "__pycache__" not in path.parts]
    return sorted(path for path in paths if path.is_file())


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
