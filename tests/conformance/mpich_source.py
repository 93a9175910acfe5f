"""Fetches MPICH's test folder from Debian and does the part of its configure step that is needed."""

import re
from pathlib import Path

from harness import SetupError, cached, digest, must

VERSION = "4.0.2"
DEBIAN_RELEASE = "bookworm"

FEATURES = [
    "STDC_HEADERS",
    "HAVE_STDARG_H",
    "HAVE_STDINT_H",
    "HAVE_STDLIB_H",
    "HAVE_STRING_H",
    "HAVE_STRINGS_H",
    "HAVE_UNISTD_H",
    "HAVE_LIMITS_H",
    "HAVE_MEMORY_H",
    "HAVE_SYS_TIME_H",
    "HAVE_SYS_RESOURCE_H",
    "HAVE_GETRUSAGE",
    "HAVE_H_ADDR_LIST",
    "HAVE_PTHREAD_H",
    "HAVE_PTHREAD_BARRIER_INIT",
    "HAVE_LONG_DOUBLE",
    "HAVE_LONG_LONG",
    "HAVE__BOOL",
    "HAVE_FLOAT__COMPLEX",
    "HAVE_DOUBLE__COMPLEX",
    "HAVE_LONG_DOUBLE__COMPLEX",
    "USE_LONG_DOUBLE_COMPLEX",
    "F77_NAME_LOWER_USCORE",
    "HAVE_MPI_IO",
    "HAVE_MPI_SPAWN",
    "HAVE_MPI_WIN_CREATE",
    "HAVE_MPI_INTEGER16",
    "HAVE_FORTRAN_BINDING",
    "MPIO_USES_MPI_REQUEST",
    "USE_STRICT_MPI",
]
# These two guard checks of standard calls that would otherwise be compiled for MPICH alone.
FEATURES += ["TEST_NEIGHB_COLL", "TEST_HINDEXED_BLOCK"]
CONFIGURATION = {
    **dict.fromkeys(FEATURES, "1"),
    **{f"SIZEOF_{kind}": "8" for kind in ("LONG", "LONG_LONG", "MPI_OFFSET", "VOID_P")},
    "SIZEOF_INT": "4",
    "SIZEOF_SHORT": "2",
    "POINTERINT_t": "long",
    "THREAD_PACKAGE_NAME": "THREAD_PACKAGE_POSIX",
}
# MPI 4.1 gave these extensions standard names.
RENAMED = {f"MPI_Delete_error_{what}": f"MPI_Remove_error_{what}" for what in ("class", "code", "string")}


def download(folder: Path) -> None:
    """Asks the machine's own Debian mirror, with apt state that is private to this folder."""
    targets = must("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(COMPONENT)")
    mirrors = sorted(set(re.findall(r"^(\S+/debian/) main$", targets, re.MULTILINE)))
    if not mirrors:
        raise SetupError("apt has no Debian mirror to take MPICH's source package from")
    apt = folder / "apt"
    for part in ("lists/partial", "cache/archives/partial", "none"):
        (apt / part).mkdir(parents=True)
    (apt / "sources.list").write_text(f"deb-src {mirrors[0]} {DEBIAN_RELEASE} main\n")
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "cache"}
    options = [f"-oDir::{key}={apt / place}" for key, place in places.items()]
    must("apt-get", *options, "update")
    must("apt-get", *options, "source", "--download-only", "mpich", cwd=apt)
    must("mv", apt / f"mpich_{VERSION}.orig.tar.xz", folder / "source.tar.xz")
    must("rm", "-r", apt)


def definitions(macros: dict[str, str]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def prepare(root: Path) -> None:
    archive = cached(f"mpich-{VERSION}", download) / "source.tar.xz"
    must("tar", "xf", archive, "--strip-components=3", f"mpich-{VERSION}/test/mpi", cwd=root)
    (root / "include/mpitestconf.h").write_text(definitions(CONFIGURATION))
    (root / "dtpools/dtpoolsconf.h").write_text(definitions(CONFIGURATION))
    (root / "include/mtest_mpix.h").write_text(definitions(RENAMED))
    for template in [*root.glob("f77/*/*.h.in"), *root.glob("errors/f77/*/*.h.in")]:
        template.with_suffix("").write_text(re.sub(r"@F77_MPI_\w+@", "integer*8", template.read_text()))
    generator = root / "maint/testmerge"
    generator.write_text((root / "maint/testmerge.in").read_text().replace("@PERL@", "perl"))
    inputs = ["ioharness.defn", "ioharness.tlt"]
    must("make", "-f", "Makefile.ap", "srcdir=.", *inputs, cwd=root / "f90/io")
    for folder in ("f77/io", "f90/io", "f08/io"):
        must("perl", generator, f"-defn={root}/maint/common.defn", *inputs, cwd=root / folder)


def tree() -> Path:
    return cached(f"mpich-tests-{digest(Path(__file__).read_bytes())}", prepare)
