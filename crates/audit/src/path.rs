//! Paths, without an allocator.

use core::ffi::CStr;

use crate::kernel::{self, File};

pub type Path = Text<4096>;

pub struct Text<const CAPACITY: usize> {
    /// There is a NUL at `length`.
    bytes: [u8; CAPACITY],
    length: usize,
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

impl<const CAPACITY: usize> Text<CAPACITY> {
    pub const EMPTY: Self = Self { bytes: [0; CAPACITY], length: 0 };

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }

    /// Fails if the path gets too long.
    pub fn push(&mut self, text: &[u8]) -> Option<()> {
        self.bytes.get_mut(self.length..self.length + text.len())?.copy_from_slice(text);
        self.end_at(self.length + text.len())
    }

    pub fn push_number(&mut self, number: usize) -> Option<()> {
        let mut places = (0..=number.checked_ilog10().unwrap_or(0)).rev();
        places.try_for_each(|place| self.push(&[b'0' + (number / 10usize.pow(place) % 10) as u8]))
    }

    /// The path has no symbolic links.
    pub fn set_to_path_of(&mut self, file: &File) -> Option<()> {
        let mut link = Text::<32>::EMPTY;
        link.push(b"/proc/self/fd/")?;
        link.push_number(file.number())?;
        let length = kernel::read_link(link.as_c_str(), &mut self.bytes)?;
        self.end_at(length)
    }

    /// The folder of this library, with its last slash. The kernel knows it however `LD_AUDIT` spelled it.
    pub fn set_to_own_folder(&mut self) -> Option<()> {
        let here = (file_name as *const ()).addr();
        let maps = File::open(c"/proc/self/maps")?;
        let mut bytes = maps.bytes();
        // A line starts with `START-END `, and its first slash begins the path.
        while !(hexadecimal(&mut bytes)?..hexadecimal(&mut bytes)?).contains(&here) {
            bytes.find(|&byte| byte == b'\n')?;
        }
        self.end_at(0)?;
        for byte in bytes.skip_while(|&byte| byte != b'/').take_while(|&byte| byte != b'\n') {
            self.push(&[byte])?;
        }
        self.end_at(self.length - file_name(self.as_c_str().to_bytes()).len())
    }

    fn end_at(&mut self, length: usize) -> Option<()> {
        *self.bytes.get_mut(length)? = 0;
        self.length = length;
        Some(())
    }
}

/// Also takes the byte after the number.
fn hexadecimal(bytes: &mut impl Iterator<Item = u8>) -> Option<usize> {
    let digits = bytes.map_while(|byte| char::from(byte).to_digit(16));
    digits.map(|digit| digit as usize).reduce(|number, digit| number << 4 | digit)
}
