"""Compiles and links MPICH's test programs with the wrappers under test.

Objects are cached by the content of the MPI's headers and modules. Linking is done anew on
every run and discards unused sections, so a program needs only the functions it can reach.
"""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import CACHE, HERE, Request, call, digest, emptied, expanded_header

FORTRAN = ("f77", "f90", "f08")
FORTRAN_SUPPORT = {"f77": "util/mtest_f77.f", "f90": "util/mtest_f90.f90", "f08": "util/mtest_f08.f90"}
SUFFIXES = (".c", ".f", ".f90", ".F90")
COMPILE = ["-c", "-g", "-w", "-ffunction-sections", "-fdata-sections"]
COMPILE_FORTRAN = ["-fcray-pointer", "-fallow-argument-mismatch"]
LINK = ["-Wl,--gc-sections,--wrap=MTestSpawnPossible,--wrap=mtestspawnpossible_", "-pthread", "-lm"]
WORLD = "world"


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...] = ()

    @property
    def is_fortran(self) -> bool:
        return self.source.suffix != ".c"


def binding(program: str) -> str | None:
    return next((part for part in program.split("/") if part in FORTRAN), None)


class Builder:
    def __init__(self, request: Request, root: Path) -> None:
        self.request = request
        self.root = root
        self.bin = emptied(request.work / "bin")

    @cached_property
    def c_interface(self) -> str:
        return digest(expanded_header(self.request.compiler("mpicc"), "mpi.h"))

    @cached_property
    def fortran_interface(self) -> str:
        """A digest of the files that the Fortran compiler reads for the three bindings."""
        files = []
        with tempfile.TemporaryDirectory() as scratch:
            for line in ("include 'mpif.h'", "use mpi", "use mpi_f08"):
                (Path(scratch) / "probe.f90").write_text(f"{line}\nend\n")
                rule = call(*self.request.compiler("mpifort"), "-cpp", "-M", "probe.f90", cwd=Path(scratch))[1]
                files += re.findall(r"/\S+\.(?:h|mod)\b", rule)
        return digest(*(Path(file).read_bytes() for file in files if os.path.exists(file)))

    def variable(self, program: str, suffix: str) -> list[str]:
        """The words that the program's Makefile.am gives for NAME_SUFFIX."""
        path = self.root / program
        makefile = path.with_name("Makefile.am").read_text().replace("\\\n", " ")
        found = re.search(rf"^(?:nodist_)?{re.escape(path.name)}_{suffix}\s*=(.*)", makefile, re.MULTILINE)
        return found[1].split() if found else []

    def locate(self, program: str, name: str) -> Path:
        """Some Fortran folders borrow a source from the same folder of an older binding."""
        own = (self.root / program).with_name(name)
        borrowed = [self.root / older / own.parent.name / name for older in FORTRAN]
        return next((path for path in [own, *borrowed] if path.exists()), own)

    def units(self, program: str) -> list[Unit]:
        if program == WORLD:
            return [Unit(HERE / "world.c")]
        threaded = program.startswith("threads/")
        flags = [word for word in self.variable(program, "CPPFLAGS") if word.startswith("-D")]
        flags += ["-DMTEST_USE_THREAD"] if threaded else []
        path = self.root / program
        namesakes = [f"{path.name}{suffix}" for suffix in SUFFIXES if path.with_suffix(suffix).exists()]
        names = self.variable(program, "SOURCES") or namesakes[:1]
        own = [Unit(self.locate(program, name), tuple(flags)) for name in names if not name.endswith(".h")]
        if (language := binding(program)) and any(unit.is_fortran for unit in own):
            support = [self.root / FORTRAN_SUPPORT[language]]
        else:
            names = ["mtest", "mtest_common", "mtest_thread" if threaded else "mtest_single"]
            names += ["dtypes"] if "$(LDADDDATA)" in self.variable(program, "LDADD") else []
            support = [self.root / f"util/{name}.c" for name in names] + sorted(self.root.glob("dtpools/src/*.c"))
        return own + [Unit(source, ("-O1", "-g0")) for source in [*support, HERE / "must_spawn.c"]]

    def object_of(self, unit: Unit) -> Path:
        interface = self.fortran_interface if unit.is_fortran else self.c_interface
        origin = unit.source.read_bytes() if unit.source.parent == HERE else str(unit.source)
        key = digest(origin, *unit.flags, *COMPILE, *COMPILE_FORTRAN)
        return CACHE / "objects" / interface / f"{unit.source.stem}-{key}.o"

    def compile(self, unit: Unit, target: Path) -> str:
        """Returns the compiler's complaint, which is empty on success."""
        if target.exists():
            return ""
        target.parent.mkdir(parents=True, exist_ok=True)
        if unit.is_fortran:
            command = [*self.request.compiler("mpifort"), *COMPILE_FORTRAN, f"-I{self.root}/f77/attr"]
        else:
            command = [*self.request.compiler("mpicc"), f"-I{self.root}/include", f"-I{self.root}/dtpools/include"]
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            built, output = call(*command, *COMPILE, *unit.flags, unit.source, "-o", "unit.o", cwd=Path(scratch))
            if built:
                os.replace(Path(scratch) / "unit.o", target)
        return "" if built else output

    def build(self, programs: list[str]) -> dict[str, tuple[str, str]]:
        """Returns a summary and the tool's output for each program that could not be built."""
        recipes = {program: self.units(program) for program in programs}
        objects = {unit: self.object_of(unit) for unit in {unit for units in recipes.values() for unit in units}}

        def link(program: str) -> tuple[str, str] | None:
            units = recipes[program]
            if complaint := "".join(complaints[unit] for unit in units):
                return "does not compile", complaint
            (self.bin / program).parent.mkdir(parents=True, exist_ok=True)
            linker = self.request.compiler("mpifort" if any(unit.is_fortran for unit in units) else "mpicc")
            linked, output = call(*linker, *(objects[unit] for unit in units), "-o", self.bin / program, *LINK)
            missing = sorted(set(re.findall(r"undefined reference to .(\w+)", output)))
            return None if linked else (f"does not link ({' '.join(missing[:6])})", output)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            complaints = dict(zip(objects, pool.map(self.compile, objects, objects.values()), strict=True))
            faults = zip(programs, pool.map(link, programs), strict=True)
            return {program: fault for program, fault in faults if fault}
