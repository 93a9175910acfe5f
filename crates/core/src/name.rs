//! The names that programs give to communicators, datatypes and windows.

/// `MPI_MAX_OBJECT_NAME`, less the terminator.
const MAX_NAME: usize = 127;

/// What is kept of `name`. As the standard says, a long one is cut, and trailing spaces do not count.
pub(crate) fn kept(name: &[u8]) -> Vec<u8> {
    let name = &name[..name.len().min(MAX_NAME)];
    name[..name.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trailing_spaces_and_the_excess_are_dropped() {
        assert_eq!(kept(b" a b\t  "), b" a b\t");
        assert_eq!(kept(b"  "), b"");
        assert_eq!(kept(&[b'x'; 200]), [b'x'; MAX_NAME]);
        assert_eq!(kept(format!("{:<MAX_NAME$}y", "x").as_bytes()), b"x");
    }
}
