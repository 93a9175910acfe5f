//! Ranks on other hosts. The agent and `srun` are scripts that run the daemons on this machine.

mod common;

/// Like `ssh`, the agent has a shell split the words again, and leaves the environment and the folder behind.
const HOSTS: &str = r#"
agent() { printf '#!/bin/sh\nhost=$1; shift; cd /\n%s\n%s\n' "$1" "${2:-$LOGIN}" > agent; chmod +x agent; }
LOGIN='exec env -i HOME="$HOME" TMPDIR=/$host PATH=/usr/bin:/bin sh -c "$*"'
export TUTTI_PRETEND_NODES=2 TUTTI_PLM_RSH_AGENT=$HOME/agent
agent :
"#;

/// It ignores SIGTERM and has a child in another session. Both write their pids to a file.
const STUBBORN: &str =
    r#"sh -c 'trap "" TERM; setsid sleep 300 & echo $PPID > daemon$PMI_RANK; echo $$ $! > pids$PMI_RANK; wait'"#;

#[track_caller]
fn expect(script: &str, output: &str) {
    common::expect(&format!("{HOSTS}parent() {{ cut -d' ' -f4 /proc/$1/stat; }}\n{script}"), output);
}

#[test]
fn words_variables_and_the_folder_arrive_byte_for_byte() {
    expect(
        r#"odd=$(printf 'a b\377\n"$x'"'"'\\!*'); mkdir "$odd"; mv prefix "$odd"; cd "$odd"
           show() { V=$odd "$@" sh -c 'printf "%s|" "$V" "$@" "$(pwd -P)"' sh "$odd" '' 'two  words'; }
           show env > here; show prefix/bin/mpiexec -H a > there; cmp here there && echo same"#,
        "same",
    );
}

#[test]
fn variables_that_describe_a_host_stay_there_unless_they_are_named() {
    expect(
        r#"export TMPDIR=/here SSH_TTY=tty SLURM_PROCID=3 OTHER=other; echo 'wait_spin_microseconds = 7' > file
           show() { mpiexec "$@" sh -c 'echo $TMPDIR $SSH_TTY $SLURM_PROCID $OTHER $TUTTI_WAIT_SPIN_MICROSECONDS $TUTTI_PARAM_FILE'; }
           show -H a; show -H a -x TMPDIR -genv SSH_TTY mine; TUTTI_PARAM_FILE=file show -H a -genvnone"#,
        "/a other\n/here mine other\n/a 7",
    );
}

#[test]
fn ranks_know_their_host_and_their_place_on_it() {
    expect(
        r#"mpiexec -H a:2,b --map-by node -prepend-pattern '%h %r ' sh -c 'echo $MPI_LOCALRANKID/$MPI_LOCALNRANKS' | sort"#,
        "a 0 0/2\na 2 1/2\nb 1 0/1",
    );
}

#[test]
fn the_chatter_of_a_login_is_dropped() {
    expect(r#"agent 'echo Welcome; printf "no newline"; echo mail >&2'; mpiexec -H a,b echo hi"#, "hi\nhi");
}

#[test]
fn logins_are_limited_in_number() {
    expect(
        r#"agent 'mkdir ~/busy || echo $host >> ~/overlaps; sleep 0.1; rmdir ~/busy'; : > overlaps
           mpiexec -H a,b,c,d --mca node_starts_at_once 1 echo hi | wc -l; cat overlaps"#,
        "4",
    );
}

#[test]
fn a_host_that_cannot_be_used_is_named_and_no_rank_starts() {
    let advice = r#"; the host needs this version of Tutti at "$HOME/prefix/bin/tutti""#;
    for (login, complaint) in [
        ("echo Permission denied >&2; exit 255", "agent exited with status 255\n  Permission denied".into()),
        ("echo Account locked; exit 1", "agent exited with status 1\n  Account locked".into()),
        ("echo not found >&2; exit 127", format!("agent exited with status 127{advice}\n  not found")),
        (r#"printf "\0tutti-node 99\n"; exec sleep 300"#, "it has Tutti 99, but this host has".into()),
        ("exec sleep 300", "no daemon has answered within 1 s (node_start_timeout)".into()),
        ("exec yes", "its login scripts print more than 1 MiB".into()),
    ] {
        let seconds = if login.starts_with("exec sleep") { 1 } else { 60 };
        expect(
            &format!(
                r#"agent 'echo $$ > ~/pid; {login}'
                   mpiexec -H localhost,b --mca node_start_timeout {seconds} echo started > out 2>&1; echo $?
                   sed 's/\(this host has\).*/\1/; /^  y$/d' out; list_survivors pid"#
            ),
            &format!("1\nmpiexec: cannot start the job on host b: {complaint}"),
        );
    }
}

#[test]
fn a_missing_program_or_folder_is_reported_with_its_host() {
    expect(
        "mpiexec -H localhost echo started : -H a absent; echo $?; mpiexec -H a -wdir /absent true",
        "mpiexec: on host a: cannot run \"absent\": not found in PATH or the working directory\n127\n\
         mpiexec: on host a: cannot use \"/absent\" as the working directory: No such file or directory",
    );
}

#[test]
fn much_input_reaches_a_rank_elsewhere_and_need_not_be_read() {
    expect(
        "head -c 3000000 /dev/urandom > in; mpiexec -H a,b cat < in | cmp - in && echo same; yes | mpiexec -H a head -n 1",
        "same\ny",
    );
}

#[test]
fn a_failure_names_its_host_and_ends_everything() {
    expect(
        &format!(
            "mpiexec -H a {STUBBORN} : -H b sh -c '. ~/.functions; await pids0; exit 7'; echo $?; list_survivors pids0"
        ),
        "mpiexec: rank 1 (b, pid N) exited with status 7\n7",
    );
}

#[test]
fn a_killed_daemon_ends_the_job_and_leaves_nothing() {
    for (victim, complaint) in [
        ("-KILL $(cat daemon1)", "mpiexec: lost host b: its daemon has ended or was cut off"),
        ("-KILL $(parent $(cat daemon1))", "mpiexec: on host b: the daemon was ended by SIGKILL"),
        ("-TERM $(cat daemon1)", "mpiexec: on host b: the daemon was ended by SIGTERM"),
    ] {
        expect(
            &format!(
                "mpiexec -H a,b {STUBBORN} 2> err & await pids0 pids1; kill {victim}; wait $! || tail -n 1 err
                 list_survivors pids* daemon*"
            ),
            complaint,
        );
    }
}

#[test]
fn daemons_end_their_ranks_when_all_of_mpiexec_is_killed() {
    expect(
        &format!(
            "agent : 'eval exec \"$*\"'; mpiexec -H a,b {STUBBORN} & await pids0 pids1; both=\"$! $(parent $(parent $(cat daemon0)))\"
             kill -STOP $both; kill -KILL $both; await_end pids* daemon*; echo gone"
        ),
        "gone",
    );
}

#[test]
fn a_host_that_falls_silent_is_given_up() {
    expect(
        &format!(
            r#"agent : 'sh -c "$*" | sh -c "echo \$\$ > ~/wire-$host; exec cat"'
               mpiexec -H localhost,b --mca node_timeout 2 {STUBBORN} & await pids0 pids1
               kill -STOP $(cat wire-b); wait $!; echo $?; list_survivors pids* daemon* wire*"#
        ),
        "mpiexec: lost host b: it has not answered for 2 s\n1",
    );
}

#[test]
fn a_host_that_hears_nothing_ends_its_ranks() {
    expect(
        &format!(
            "mpiexec -H localhost,b --mca node_timeout 2 {STUBBORN} & await pids0 pids1
             kill -STOP $(cat daemon0); await_end pids1 daemon1; kill -CONT $(cat daemon0); wait $!; echo $?"
        ),
        "mpiexec: lost host b: its daemon has ended or was cut off\n1",
    );
}

#[test]
fn a_suspended_job_and_a_stuck_reader_are_not_silence() {
    expect(
        r#"is_stopped() { grep -q '^State:.T' /proc/$1/status; }; export TUTTI_NODE_TIMEOUT=2
           mpiexec -H a sh -c 'head -c 30000000 /dev/zero; echo > written' | { sleep 3.5; ls written; wc -c; } 2> /dev/null > count &
           mpiexec -H a sh -c '. ~/.functions; echo $$ > pid; await go; echo resumed' & await pid
           kill -TSTP $!; until is_stopped $! && is_stopped $(cat pid); do sleep 0.02; done
           sleep 3; echo > go; kill -CONT $!; wait; cat count"#,
        "resumed\n30000000",
    );
}

#[test]
fn one_srun_starts_daemons_that_call_back() {
    expect(
        r#"cat > prefix/bin/srun <<'END'
#!/bin/sh
echo "srun $1 $3 $SLURM_CPUS_PER_TASK" >> ~/calls; cat > ~/invitation; hosts=${3#*=}
[ -e ~/refuse ] && echo 'srun: error: no such job' >&2 && exit 1
while [ "${1#-}" != "$1" ]; do shift; done
for host in $(echo $hosts | tr , ' '); do SLURMD_NODENAME=$host SLURM_PROCID=9 "$@" < ~/invitation & done; wait
END
           chmod +x prefix/bin/srun; unset TUTTI_PLM_RSH_AGENT
           export SLURM_JOB_ID=1 SLURM_JOB_NODELIST='x[1-2]' SLURM_TASKS_PER_NODE=2,1 SLURM_CPUS_PER_TASK=4
           echo in | mpiexec sh -c 'echo $PMI_RANK $SLURMD_NODENAME $SLURM_PROCID $SLURM_CPUS_PER_TASK $(cat)' | sort
           cat calls; touch refuse; mpiexec true"#,
        "0 x1 4 in\n1 x1 4\n2 x2 4\nsrun --nodes=2 --nodelist=x1,x2 \n\
         mpiexec: cannot start the job on host x1: srun exited with status 1\n  srun: error: no such job",
    );
}
