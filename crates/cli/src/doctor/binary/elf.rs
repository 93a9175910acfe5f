//! What an executable or a shared library says about itself.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, FileKind, Object, ObjectKind, ObjectSymbol};

use super::names::MARK_OF_AN_MPI;
use crate::fault::describe;

pub struct Elf {
    pub architecture: Architecture,
    /// The loader that it asks for.
    pub interpreter: Option<PathBuf>,
    /// The libraries that it names itself.
    pub needed: Vec<PathBuf>,
    pub defines_mpi: bool,
    file: Vec<u8>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self, String> {
        let file = fs::read(path).map_err(|error| format!("it cannot be read: {}", describe(&error)))?;
        let data = &file[..];
        match FileKind::parse(data) {
            Ok(FileKind::Elf64) => {}
            Ok(FileKind::Elf32) => return Err("it is for a 32-bit machine, and Tutti has only 64-bit libraries".into()),
            _ => return Err("it is neither an ELF file nor a script that starts with #!".into()),
        }
        let damaged = |error| format!("it is damaged: {error}");
        let elf = ElfFile64::<Endianness>::parse(data).map_err(damaged)?;
        if !matches!(elf.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
            return Err("it is an ELF file, but no program or shared library".into());
        }
        let as_path = |name: &[u8]| PathBuf::from(OsStr::from_bytes(name));
        let mut interpreter = None;
        for segment in elf.elf_program_headers() {
            let (start, bytes) = segment.file_range(elf.endian());
            if bytes > 0 && start.saturating_add(bytes) > data.len() as u64 {
                return Err("it is damaged: a segment lies beyond its end".into());
            }
            interpreter = interpreter.or(segment.interpreter(elf.endian(), data).map_err(damaged)?.map(as_path));
        }
        let needed = elf.import_libraries().map_err(damaged)?.map(|library| library.map(|it| as_path(it.name())));
        let needed = needed.collect::<Result<_, _>>().map_err(damaged)?;
        let mut symbols = elf.dynamic_symbols().chain(elf.symbols());
        let defines_mpi = symbols.any(|symbol| !symbol.is_undefined() && symbol.name_bytes() == Ok(MARK_OF_AN_MPI));
        Ok(Self { architecture: elf.architecture(), interpreter, needed, defines_mpi, file })
    }

    pub fn contains(&self, text: impl AsRef<[u8]>) -> bool {
        memchr::memmem::find(&self.file, text.as_ref()).is_some()
    }

    pub fn is_dynamic(&self) -> bool {
        self.interpreter.is_some() || !self.needed.is_empty()
    }
}
