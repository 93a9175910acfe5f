//! How simulated ranks start, and what their clocks show in programs that are not plain MPI programs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use libtest_mimic::Trial;

use crate::job::{self, Ended};
use crate::needs::{Need, trial};
use crate::{Result, ensure, paths};

const PYTHON: &str = "
import threading, time
time.sleep(7200)
assert not threading.Event().wait(0.02)
waiter = threading.Timer(0.01, lambda: None)
waiter.start()
waiter.join()
print(f'{time.time():.3f} {time.monotonic():.0f}')
";

const SLEEPER: &str = r#"
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    sleep(7200);
    MPI_Init(NULL, NULL);
    printf("%.2f\n", MPI_Wtime());
    return MPI_Finalize();
}
"#;

pub fn trials() -> Vec<Trial> {
    let with = |name: &str, needs: &[&str], test: fn(&Path) -> Result| {
        trial(format!("simulation::{name}"), needs.iter().copied().map(Need::program).collect(), test)
    };
    vec![
        with("python_has_virtual_clocks", &["python3"], python_has_virtual_clocks),
        with("scripts_and_static_programs_start", &[], scripts_and_static_programs_start),
        with("a_program_that_does_not_load_says_why", &[], a_program_that_does_not_load_says_why),
        with("a_job_that_is_too_large_is_refused", &[], a_job_that_is_too_large_is_refused),
    ]
}

fn simulate(folder: &Path, program: &[&str]) -> Result<Ended> {
    let mut command = paths::tool("tutti")?;
    command.args(["sim", "-np", "2", "--cfg=smpi/simulate-computation:no"]).args(program);
    job::run(&mut command, folder, Duration::from_secs(60), None)
}

fn prints_twice(folder: &Path, program: &[&str], line: &str) -> Result {
    let ended = simulate(folder, program)?;
    ensure(ended.status.success() && ended.stdout == format!("{line}\n{line}\n"), format_args!("{program:?}: {ended}"))
}

fn compile(mut compiler: Command, folder: &Path, source: &str, flags: &str) -> Result {
    fs::write(folder.join("source.c"), source)?;
    job::output(compiler.arg("source.c").args(flags.split(' ')), folder).map(drop)
}

fn python_has_virtual_clocks(folder: &Path) -> Result {
    let ended = simulate(folder, &["python3", "-c", PYTHON])?;
    // The threads may make each other wait for Python's lock.
    let is_right = |line: &str| line.starts_with("7200.") && line.ends_with(" 7200");
    ensure(ended.stdout.lines().filter(|line| is_right(line)).count() == 2, ended)
}

fn scripts_and_static_programs_start(folder: &Path) -> Result {
    compile(paths::tool("mpicc")?, folder, SLEEPER, "-o sleeper")?;
    prints_twice(folder, &["sh", "-c", "sleep 0.05; ./sleeper; true"], "7200.05")?;
    // It must run once for each rank, and never to be forked from.
    let source = "#include <stdio.h>\nint main(void) { fputs(\"ran\\n\", fopen(\"runs\", \"a\")); puts(\"static\"); }";
    compile(Command::new("cc"), folder, source, "-static -o static")?;
    prints_twice(folder, &["./static"], "static")?;
    ensure(fs::read_to_string(folder.join("runs"))? == "ran\nran\n", "the static program did not run just twice")
}

fn a_program_that_does_not_load_says_why(folder: &Path) -> Result {
    compile(Command::new("cc"), folder, "int gone;", "-shared -o libgone.so")?;
    compile(paths::tool("mpicc")?, folder, SLEEPER, "-Wl,--no-as-needed ./libgone.so -o sleeper")?;
    fs::remove_file(folder.join("libgone.so"))?;
    let ended = simulate(folder, &["./sleeper"])?;
    ensure(ended.status.code() == Some(127) && ended.stderr.contains("libgone.so: cannot open"), ended)
}

fn a_job_that_is_too_large_is_refused(folder: &Path) -> Result {
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -n 200; exec \"$0\" sim -np 100 touch started"]).arg(paths::tool("tutti")?.get_program());
    let ended = job::run(&mut shell, folder, Duration::from_secs(60), None)?;
    let is_explained = ended.stderr.contains("100 ranks need 432 open files, but the limit is 200 (ulimit -Hn)");
    ensure(ended.status.code() == Some(2) && is_explained && !folder.join("started").exists(), ended)
}
