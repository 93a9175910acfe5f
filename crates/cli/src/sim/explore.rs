//! `--explore`: runs the job under one seed after another, until it fails.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use tutti_sys::memory::memfd;
use tutti_sys::process::end_with_parent;

use crate::fault::{Fault, Result, say};
use crate::mpiexec::command_line::Options;
use crate::mpiexec::plan::Plan;
use crate::mpiexec::status_byte;
use crate::progress;

/// Measured times would change the order from run to run.
const REPEATABLE: &str = "--cfg=smpi/simulate-computation:no";

/// `command` is how the user called the simulator, and `words` are what followed.
pub fn run(name: &str, command: &[OsString], words: &[OsString], mut options: Options, count: u32) -> Result<u8> {
    let others = without_seed_flags(words, &options.simulator.seed_flags)?;
    options.simulator.is_quiet = true;
    // A mistake in the command is no failure of the program.
    let first = Plan::new(name, options)?.params.sim_seed.max(1);
    let last = first.saturating_add(u64::from(count) - 1);
    for seed in first..=last {
        progress::show(&format!("{name}: trying seed {seed} of {first} to {last}"));
        let own = ["--seed".into(), seed.to_string().into(), REPEATABLE.into()];
        let replay = [command, &own, &others].concat();
        let (status, mut output) = attempt(&replay).map_err(|error| Fault::cannot("run the job", &error))?;
        progress::show("");
        if status != 0 {
            // With standard error closed there is nobody to tell.
            let _ = output.rewind().and_then(|()| io::copy(&mut output, &mut io::stderr()));
            say(name, &format!("seed {seed} fails with status {status}. This replays it:"));
            let _ = io::stderr().write_all(&[b"  ", &shell_line(&replay)[..], b"\n"].concat());
            return Ok(status);
        }
    }
    say(name, &format!("no failure with seeds {first} to {last}"));
    Ok(0)
}

/// Returns the job's status, and all that it wrote.
fn attempt(command: &[OsString]) -> io::Result<(u8, File)> {
    let output = File::from(memfd(c"tutti-explore", 0)?);
    let mut job = Command::new(std::env::current_exe()?);
    job.arg0(&command[0]).args(&command[1..]);
    job.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    Ok((status_byte(end_with_parent(&mut job).status()?), output))
}

fn without_seed_flags(words: &[OsString], flags: &[(usize, usize)]) -> Result<Vec<OsString>> {
    let mut others = words.to_vec();
    for &(before, after) in flags.iter().rev() {
        let is_such = |word: &OsString| {
            matches!(word.to_string_lossy().trim_start_matches('-').split('=').next(), Some("seed" | "explore"))
        };
        let start = words.len().checked_sub(before).filter(|&start| is_such(&words[start]));
        let start = start.ok_or_else(|| Fault::usage("--explore and its --seed cannot come from a file of flags"))?;
        others.drain(start..words.len() - after);
    }
    Ok(others)
}

fn shell_line(words: &[OsString]) -> Vec<u8> {
    let quoted = words.iter().map(|word| word.as_bytes()).map(|word| {
        if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_+=/.,:@%".contains(byte)) {
            return word.to_vec();
        }
        [b"'", &word.split(|&byte| byte == b'\'').collect::<Vec<_>>().join(&b"'\\''"[..])[..], b"'"].concat()
    });
    quoted.collect::<Vec<_>>().join(&b' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_gets_the_same_words_back() {
        let words = ["printf", "%s|", "a b", "", "it's", "$HOME!", "0:1;2", "\n*"].map(OsString::from);
        let line = OsString::from(std::ffi::OsStr::from_bytes(&shell_line(&words)));
        assert_eq!(Command::new("sh").arg("-c").arg(line).output().unwrap().stdout, b"a b||it's|$HOME!|0:1;2|\n*|");
    }
}
