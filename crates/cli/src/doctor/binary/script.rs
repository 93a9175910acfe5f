//! The program that runs a script.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// `head` is the start of a file. For `env`, this is the command that it is given.
pub fn interpreter(head: &[u8]) -> Option<OsString> {
    let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
    let first = words.next()?;
    let command = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='));
    Some(OsStr::from_bytes(command.filter(|_| first.ends_with(b"/env")).unwrap_or(first)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn env_gives_way_to_its_command() {
        assert_eq!(interpreter(b"#! /bin/sh -e\nenv x").unwrap(), "/bin/sh");
        assert_eq!(interpreter(b"#!/usr/bin/env -S A=1 python3 -u\n").unwrap(), "python3");
        assert_eq!(interpreter(b"#!/bin/sh\r\n").unwrap(), "/bin/sh\r");
        assert_eq!(interpreter(b"#!\n/bin/sh"), None);
    }
}
