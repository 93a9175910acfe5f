//! Input and output of the ranks.

mod common;

use common::expect_across_nodes_too as expect;

#[test]
fn input_goes_to_one_rank() {
    expect("for flag in '' '--stdin 2' '--stdin none'; do echo in | mpiexec -l $flag -n 3 cat; done", "[0] in\n[2] in");
}

#[test]
fn the_two_streams_stay_apart_and_can_be_tagged() {
    expect(
        "mpiexec -n 1 --tag-output sh -c 'echo a; echo b >&2' > out 2> err; cat err out",
        "[1,0]<stderr>: b\n[1,0]<stdout>: a",
    );
}

#[test]
fn lines_of_many_ranks_survive_a_slow_reader() {
    expect(
        r#"mpiexec -n 8 sh -c 'yes "rank $PMI_RANK wrote this line" | head -n 30000' |
           { sleep 0.3; sort; } | uniq -c | awk '{ print $1 }' | uniq -c | xargs"#,
        "8 30000",
    );
}

#[test]
fn very_long_lines_stay_whole() {
    expect(
        r#"mpiexec -n 4 sh -c 'head -c 1000000 /dev/zero | tr "\0" $PMI_RANK; echo' > out; wc -c < out; tr -s 0-3 < out | sort"#,
        "4000004\n0\n1\n2\n3",
    );
}

#[test]
fn binary_output_is_unchanged() {
    expect("head -c 500000 /dev/urandom > in; mpiexec -n 2 cat < in > out; cmp in out && echo same", "same");
}

#[test]
fn a_prompt_shows_before_its_answer() {
    expect(
        r#"{ await out; echo Ann; } | mpiexec -n 1 sh -c 'printf "Name? "; read name; echo "Hi $name"' > out; cat out"#,
        "Name? Hi Ann",
    );
}

#[test]
fn a_closed_reader_ends_the_job_quietly() {
    expect("{ mpiexec -n 2 yes; echo $? > status; } | head -n 1; cat status", "y\n141");
}

#[test]
fn a_full_disk_fails_the_job() {
    expect(
        "mpiexec -n 1 echo lost > /dev/full; echo $?",
        "mpiexec: cannot write the job's output: No space left on device\n1",
    );
}

#[test]
fn a_stuck_reader_does_not_keep_a_failed_job_running() {
    expect(
        r#"mpiexec -n 1 sh -c 'echo $$ > pid; exec yes' : -n 1 sh -c '. ~/.functions; await pid; exit 5' 2> err |
           { await pid; await_end pid; cat > /dev/null; }; cat err"#,
        "mpiexec: rank 1 (pid N) exited with status 5",
    );
}
