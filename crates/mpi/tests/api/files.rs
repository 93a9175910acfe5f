//! Parallel files.

use std::error::Error;
use std::fs;
use std::path::Path;

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{Comm, ErrorKind, File, FileMode};

use crate::support::{Padded, assert_fails};

/// The bytes of a `Padded` in a file.
const STORED: u64 = 13;

fn with_new_path(body: impl FnOnce(&Comm, &Path) -> Result<(), Box<dyn Error>>) {
    on_ranks(2, |world| {
        let mut id = [std::process::id()];
        world.bcast(&mut id, 0)?;
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("a file of {}", id[0]));
        body(world, &path)?;
        world.barrier()?;
        Ok(if world.rank() == 0 { fs::remove_file(path) } else { Ok(()) }?)
    });
}

#[test]
fn ranks_write_and_read_their_parts() {
    with_new_path(|world, path| {
        let (me, file) = (world.rank(), File::open(world, path, FileMode::CreateNew)?);
        file.write_at_all(&[Padded::of(me)], STORED * me as u64)?;
        file.write_at(&[Padded::of(2 + me)], STORED * (2 + me as u64))?;
        file.sync()?;
        assert_eq!(file.size()?, 4 * STORED);
        let mut all = [Padded::of(9); 5];
        assert_eq!(file.read_at_all(&mut all, 0)?, 4);
        assert_eq!(all, [0, 1, 2, 3, 9].map(Padded::of));
        file.set_size(STORED + 1)?;
        let mut bytes = [9u8; 2];
        assert_eq!((file.read_at(&mut bytes, STORED)?, bytes), (1, [1, 9]));
        assert_fails(file.write_at(&[0u8], u64::MAX), ErrorKind::InvalidArgument, "offset");
        Ok(file.close()?)
    });
}

#[test]
fn each_mode_keeps_its_word() {
    with_new_path(|world, path| {
        let open = |mode| File::open(world, path, mode);
        assert_fails(open(FileMode::Read), ErrorKind::NotFound, "a file of");
        assert_fails(File::open(world, "/", FileMode::ReadWrite), ErrorKind::Io, "directory");
        open(FileMode::ReadWrite)?.write_at_all(&[1u8], world.rank() as u64)?;
        assert_fails(open(FileMode::CreateNew), ErrorKind::AlreadyExists, "exists");
        assert_fails(open(FileMode::Read)?.write_at(&[0u8], 0), ErrorKind::PermissionDenied, "cannot be changed");
        assert_eq!(open(FileMode::ReadWrite)?.size()?, 2);
        assert_eq!(open(FileMode::Truncate)?.size()?, 0);
        Ok(())
    });
}
