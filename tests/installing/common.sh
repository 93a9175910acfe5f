# What the scripts here share. tests/src/installing.rs runs each in an empty folder, and sets:
#
#   CHECKOUT    the repository
#   BUILDS      cargo's target folder
#   INSTALLED   the install under test
#   MPI4PY      the requirement for mpi4py, whose wheel is in the folder WHEELS

here=$(pwd -P)

# prints PATTERN COMMAND..: the command succeeds, and a line of its output matches.
prints() {
    local output
    output=$("${@:2}")
    grep -E -- "$1" <<<"$output"
}

# refuses PATTERN COMMAND..: the command fails, and a line of its errors matches.
refuses() {
    if "${@:2}" 2>refusal; then return 1; fi
    grep -E -- "$1" refusal
}

xtask() {
    (cd "$CHECKOUT" && cargo xtask "$@")
}

# package KIND: builds it in dist/.
package() {
    xtask dist --from "$INSTALLED" --only "$1" --out "$here/dist"
}

# snapshot DIR: makes a repository of the checkout as it is now. The same files give the same commit.
snapshot() (
    export GIT_DIR=$1 GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z
    rm -rf "$1"
    git init --quiet --bare --initial-branch=main
    git -C "$CHECKOUT" --work-tree=. add --all
    git -C "$CHECKOUT" --work-tree=. -c user.name=tests -c user.email= commit --quiet --message=snapshot
)

# compiles_and_runs BIN [SUFFIX]: the commands in BIN build and run C, Fortran and OpenSHMEM, with a library from here.
compiles_and_runs() {
    "$1/mpicc${2-}" "$CHECKOUT/examples/heat.c" -o heat -lm
    prints "libmpi_abi.so.1 => $here/" ldd heat
    prints 'on 4 ranks.*correct' "$1/mpiexec${2-}" -n 4 ./heat 32 10
    "$1/mpifort${2-}" "$CHECKOUT/tests/builds/fortran/sum.f90" -o sum
    prints 'correct on 4 ranks' "$1/mpirun${2-}" -n 4 ./sum
    "$1/oshcc${2-}" "$CHECKOUT/examples/histogram.c" -o histogram
    prints '^ 7 +[1-9]' "$1/oshrun${2-}" -n 4 ./histogram
}

# pip_install ARGUMENT..: installs that and mpi4py in venv/.
pip_install() {
    [[ -d venv ]] || python3 -m venv venv
    # Cargo takes a copy of the workspace for the workspace itself, so the two must not share their builds.
    CARGO_TARGET_DIR=$BUILDS/tmp/pip-builds venv/bin/pip install --no-cache-dir --no-compile --no-index \
        --find-links "$WHEELS" "$MPI4PY" "$@"
}

# mpi4py uses the library in venv/: under its mpiexec whether or not it is activated, and alone.
runs_python() {
    cat >app.py <<'END'
from mpi4py import MPI

world = MPI.COMM_WORLD
total = world.allreduce(world.rank + 1)
files = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps") if "/libmpi.so." in line}
if world.rank == 0:
    print(MPI.Get_library_version().split()[0], world.size, total, *files)
END
    local library=$here/venv/lib/libmpi.so.12
    (
        . venv/bin/activate
        prints "^Tutti 4 10 $library$" mpiexec -n 4 python app.py
    )
    prints "^Tutti 4 10 $library$" venv/bin/mpiexec -n 4 venv/bin/python app.py
    prints "^Tutti 1 1 $library$" venv/bin/python app.py
}
