//! Programs that were built with Debian's MPICH and Open MPI load Tutti, and those that cannot are refused.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::job::output;
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

/// `build PEER OUTPUT FLAGS` gives the program a `DT_RPATH` to the peer, which `LD_LIBRARY_PATH` cannot beat.
/// `needs PROGRAM` prints what `tutti doctor` says of it, without folders.
const PRELUDE: &str = r#"exec 2>&1
PATH=$PREFIX/bin:$PATH
folder_of() { dirname "$(realpath "$(cc -print-file-name="$1")")"; }
needs() {
    PATH=${TREE:-$PREFIX}/bin tutti doctor "$1" > report; echo "status $?"
    sed -n '/^  Needs/,/^$/s/^  .\{20\}//p' report | sed 's|/.*/||'
}
build() {
    peer=$1 output=$2; shift 2
    "mpicc.$peer" "$SOURCE" -o "$output" "-Wl,--disable-new-dtags,-rpath,$(folder_of libmpich.so.12):$(folder_of libmpi.so.40)" "$@"
}
"#;

const MPICH: &str = "mpicc.mpich:libmpich-dev";
const OPEN_MPI: &str = "mpicc.openmpi:libopenmpi-dev";
const ADVICE: &str =
    "  Each rank would run alone. Rebuild it with Tutti's mpicc, or start it with the launcher of its own MPI.";

pub fn trials() -> Vec<Trial> {
    let case = |name: &str, needs: &[&str], script: &'static str, expected: &str| {
        let (needs, expected) = (needs.iter().map(|need| Need::program(need)).collect(), expected.to_owned());
        trial(format!("prebuilt::{name}"), needs, move |folder| expect(folder, script, &expected))
    };
    vec![
        case("mpich", &[MPICH], "build mpich a; mpiexec -n 4 ./a", "Tutti on 4 ranks"),
        case(
            "open_mpi",
            &[OPEN_MPI],
            "build openmpi a -Wl,--no-as-needed -lopen-pal; mpiexec -n 4 ./a",
            "Tutti on 4 ranks",
        ),
        case(
            "abis_share_a_job_and_spawn_each_other",
            &[MPICH, OPEN_MPI],
            r#"build mpich a; build openmpi b; mpicc "$SOURCE" -o c
               mpiexec -n 2 ./a : -n 2 ./b : -n 1 ./c; mpiexec -n 2 ./a ./b | sort; ./c ./a | sort"#,
            "Tutti on 5 ranks\nTutti on 2 ranks\nTutti on 3 ranks\nTutti on 1 ranks\nTutti on 3 ranks",
        ),
        case(
            "dlopen_behind_a_script",
            &[MPICH, OPEN_MPI, "python3"],
            r#"build mpich a.so -shared -fPIC; build openmpi b.so -shared -fPIC
               echo 'exec python3 -c "import ctypes; exit(ctypes.CDLL(\"$1\").run(None))"' > script
               mpiexec -n 2 sh script ./a.so : -n 1 sh script ./b.so
               ln -s "$(folder_of libmpi.so.40)/libmpi.so.40" libmpi.so
               for name in libmpi.so libmpi.so.40 "$(folder_of libmpi.so.40)/libmpi.so.40" "$PWD/libmpi.so"; do
                   mpiexec -n 1 python3 -c "import ctypes; ctypes.CDLL('$name'); print(open('/proc/self/maps').read())" |
                       grep -o '/.*/libmpi.*' | sort -u | sed "s|$(realpath "$PREFIX")||"
               done"#,
            "Tutti on 3 ranks\n/lib/libmpi.so.12\n/lib/libmpi.so.40\n/lib/libmpi.so.40\n/lib/libmpi.so.40",
        ),
        case(
            "env_and_odd_prefixes",
            &[MPICH],
            r#"build mpich a; cp -a "$PREFIX/." "it's a \`tree\`"
               (eval "$("./it's a \`tree\`/bin/tutti" env)"; ./a)
               mv it* 'a:$b'; a:*/bin/mpiexec -n 2 ./a; a:*/bin/tutti env 2>&1 | grep -c 'LD_AUDIT cannot name'
               long=$(printf %0250d 0); mv a:* $long; $long/bin/mpiexec -n 3 ./a"#,
            "Tutti on 1 ranks\nTutti on 2 ranks\n1\nTutti on 3 ranks",
        ),
        case(
            "users_auditors_stay_and_a_parameter_turns_ours_off",
            &[],
            r#"echo 'unsigned la_version(unsigned v) { return v; }' | cc -xc - -shared -o mine.so
               show='echo $LD_AUDIT ${PMI_FD:+PMI} | sed "s|:/.*/|:|"'
               export LD_AUDIT=./mine.so
               mpiexec -n 1 mpiexec -n 1 sh -c "$show"; mpiexec -n 1 mpiexec --mca substitute_mpi false -n 1 sh -c "$show""#,
            "./mine.so:libtutti-audit.so PMI\n./mine.so",
        ),
        case(
            "other_programs_run_as_ever",
            &[OPEN_MPI],
            r#"echo '__thread __attribute__((tls_model("initial-exec"))) char big[100000]; int get(void) { return big[9]; }' |
                   cc -xc - -shared -fPIC -o libbig.so
               echo 'int get(void), puts(const char *); int main(int n, char **words) { puts(words[1]); return get(); }' |
                   cc -xc - -o big -L. -lbig "-Wl,-rpath,$PWD"
               mpiexec -n 2 sh -c './big "large TLS"'; mpiexec -n 1 mpicc.openmpi "$SOURCE" -o a; mpiexec -n 2 ./a"#,
            "large TLS\nlarge TLS\nTutti on 2 ranks",
        ),
        case(
            "valgrind_finds_nothing",
            &[MPICH, OPEN_MPI, "valgrind"],
            "build mpich a; build openmpi b; watch='valgrind -q --read-inline-info=no --leak-check=full'
             mpiexec -n 1 $watch ./a : -n 1 $watch ./b",
            "Tutti on 2 ranks",
        ),
        case(
            "unknown_soname_is_refused",
            &[],
            r#"echo 'int PMPI_Init(void) { return 0; }' > mpi.c
               for style in gnu sysv; do
                   cc mpi.c -shared -o libmpi.so.20 -Wl,--hash-style=$style
                   echo 'int PMPI_Init(void); int main(void) { return PMPI_Init(); }' | cc -xc - -xnone ./libmpi.so.20 -o a
                   mpiexec -n 2 ./a 2> errors; echo $?
               done; head -n 2 errors"#,
            &format!(
                "1\n1\ntutti: this program carries its own MPI: ./libmpi.so.20 has an ABI that this Tutti does not \
                 provide\n{ADVICE}"
            ),
        ),
        case(
            "standard_abi_version_0_is_served_unless_it_is_a_draft",
            &[],
            r#"echo 'int PMPI_Init(void) { return 0; }' > draft.c
               cat draft.c > final.c; echo 'void MPI_Abi_get_fortran_info(void) {}' >> final.c
               cc final.c -shared -o libmpi_abi.so.0 -Wl,-soname,libmpi_abi.so.0
               cc "$SOURCE" "-I$PREFIX/include" -fPIC -shared -o plugin.so -Wl,--no-as-needed libmpi_abi.so.0 "-Wl,-rpath,$PWD"
               cc ./plugin.so -o a -Wl,--allow-shlib-undefined; mpiexec -n 2 ./a
               cc draft.c -shared -o libmpi_abi.so.0; mpiexec -n 1 ./a 2>&1 | grep -c 'carries its own MPI'"#,
            "Tutti on 2 ranks\n1",
        ),
        case(
            "static_mpich_is_refused_behind_a_script",
            &[MPICH],
            r#"cc "$SOURCE" $(mpicc.mpich -show | grep -o -- '-I[^ ]*') -s -o a -l:libmpich.a -fno-lto -lm \
                   -Wl,--unresolved-symbols=ignore-all $(ldd "$(folder_of libmpich.so.12)/libmpich.so.12" | grep -o '/[^ ]*')
               mpiexec -n 2 sh -c 'exec ./a' > printed 2> errors; echo $?; grep -c ranks printed; tail -n 2 errors
               needs a | grep -c '^PROBLEM: MPICH'"#,
            &format!(
                "1\n0\nmpiexec: a program of this job carries its own MPI: MPICH or one of its kin is linked into \
                 it\n{ADVICE}\n1"
            ),
        ),
        // Debian has no static Open MPI, so the shared one stands in for a program that holds its code.
        case(
            "static_open_mpi_is_refused",
            &[OPEN_MPI],
            r#"echo 'int main(void) { return 0; }' | cc -xc - -o a
               tail -c +200000 "$(folder_of libmpi.so.40)/libmpi.so.40" >> a; mpiexec -n 2 ./a 2>&1 | sed 's|".*/|"|'"#,
            &format!("mpiexec: \"a\" carries its own MPI: Open MPI is linked into it\n{ADVICE}"),
        ),
        case(
            "doctor_names_each_abi_and_the_library_that_serves_it",
            &[MPICH, OPEN_MPI],
            r#"build mpich a; build openmpi b.so -shared -fPIC; mpicc "$SOURCE" -o c
               needs a; needs b.so; needs c; grep -c 'were right' report; TUTTI_SUBSTITUTE_MPI=0 needs a"#,
            "status 0\nMPICH's ABI: libmpich.so.12\nit loads libmpi.so.12\n\
             status 0\nOpen MPI's ABI: libmpi.so.40\nit loads libmpi.so.40\n\
             status 0\nStandard ABI: libmpi_abi.so.1\nit loads libmpi_abi.so.1\n2\n\
             status 1\nMPICH's ABI: libmpich.so.12\nPROBLEM: it would not load Tutti, since substitute_mpi is off",
        ),
        case(
            "doctor_finds_a_missing_symbol_and_a_damaged_install",
            &[OPEN_MPI],
            r#"echo 'int ompi_mpi_init(void); int main(void) { return ompi_mpi_init(); }' > internal.c
               mpicc.openmpi internal.c -o a; needs a
               mkdir tree; cp -a "$PREFIX/bin" "$PREFIX/lib" tree; truncate -s 5000 tree/lib/libmpi_abi.so.1
               ulimit -c 0; TREE=tree needs /bin/sh | head -n 1; grep PROBLEM report | cut -c 3-22 | sed 's/ *$//'"#,
            "status 1\nOpen MPI's ABI: libmpi.so.40\nPROBLEM: the loader does not find\nthe symbol ompi_mpi_init\n\
             status 1\nStandard ABI\nOn one node\nOver loopback",
        ),
        case(
            "scripts_find_both_peers_variables",
            &[],
            "mpiexec -n 1 true : -n 1 sh -c 'echo $PMI_RANK $MPI_LOCALRANKID $PMIX_RANK $OMPI_COMM_WORLD_RANK \
             $OMPI_COMM_WORLD_LOCAL_RANK $OMPI_COMM_WORLD_NODE_RANK $PMI_SIZE $MPI_LOCALNRANKS $OMPI_COMM_WORLD_SIZE \
             $OMPI_COMM_WORLD_LOCAL_SIZE'",
            "1 1 1 1 1 1 2 2 2 2",
        ),
    ]
}

fn expect(folder: &Path, script: &str, expected: &str) -> Result {
    fs::write(folder.join("test.sh"), [PRELUDE, script].concat())?;
    let mut shell = Command::new("sh");
    shell.env("PREFIX", paths::prefix()?).env("SOURCE", paths::source("tests/programs/prebuilt.c"));
    let printed = output(shell.arg("test.sh"), folder)?;
    ensure(printed.trim_end() == expected, format_args!("expected:\n{expected}\nprinted:\n{printed}"))
}
