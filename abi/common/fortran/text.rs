//! Strings, which Fortran pads with blanks, and arrays of them.

use std::ffi::c_char;
use std::{ptr, slice};

use tutti_capi::arguments::{Argument, ArgumentList};

use super::value::{Sentinel, assign, value_of};

/// The largest of any ABI's limits on a string that MPI returns.
const LONGEST_OUTPUT: usize = 8192;

/// An input, terminated for C.
pub struct Text(Vec<u8>);

impl Text {
    pub unsafe fn new(characters: *mut u8, len: u32) -> Self {
        let mut text = Self::indented(characters, len);
        text.0.drain(..text.0.iter().take_while(|&&byte| byte == b' ').count());
        text
    }

    /// For the names of objects, in which leading blanks count.
    pub unsafe fn indented(characters: *mut u8, len: u32) -> Self {
        let padded = if len == 0 { &[] } else { slice::from_raw_parts(characters, len as usize) };
        let end = padded.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        Self([&padded[..end], &[0]].concat())
    }

    pub fn pointer(&mut self) -> *mut c_char {
        self.0.as_mut_ptr().cast()
    }
}

/// Room for an output, which is padded into the program's variable when dropped, if C wrote it.
pub struct OutText {
    characters: *mut u8,
    len: usize,
    room: Vec<u8>,
}

impl OutText {
    pub unsafe fn new(characters: *mut u8, len: u32) -> Self {
        Self { characters, len: len as usize, room: vec![b' '; LONGEST_OUTPUT.max(len as usize) + 1] }
    }

    pub fn pointer(&mut self) -> *mut c_char {
        self.room.as_mut_ptr().cast()
    }

    fn end(&self) -> Option<usize> {
        self.room.iter().position(|&byte| byte == 0)
    }
}

impl Drop for OutText {
    fn drop(&mut self) {
        if let Some(end) = self.end().filter(|_| self.len > 0) {
            self.room[end..].fill(b' ');
            // SAFETY: the caller of `new` vouched for `len` characters, and `room` has more.
            unsafe { self.characters.copy_from_nonoverlapping(self.room.as_ptr(), self.len) };
        }
    }
}

/// An output and its size, which counts the terminator in C but not in Fortran.
pub struct SizedText {
    text: OutText,
    variable: *mut i32,
    offered: i32,
    size: i32,
}

impl SizedText {
    pub unsafe fn new(characters: *mut u8, len: u32, variable: *mut i32) -> Self {
        let size = value_of(variable);
        let offered = if size > 0 { size.min(len as i32).saturating_add(1) } else { size };
        Self { text: OutText::new(characters, len), variable, offered, size: offered }
    }

    pub fn pointers(&mut self) -> (*mut i32, *mut c_char) {
        (&raw mut self.size, self.text.pointer())
    }
}

impl Drop for SizedText {
    fn drop(&mut self) {
        if self.size != self.offered || self.text.end().is_some() {
            // SAFETY: the caller of `new` vouched for the variable.
            unsafe { assign(self.variable, self.size - 1) };
        }
    }
}

/// An array of strings that ends with a null pointer.
pub struct Words {
    _texts: Vec<Text>,
    pointers: Vec<*mut c_char>,
}

impl Words {
    pub unsafe fn commands(array: *mut u8, len: u32, count: i32, is_root: bool) -> Self {
        let count = if is_root { count.max(0) as usize } else { 0 };
        Self::new((0..count).map(|index| Text::new(array.add(index * len as usize), len)).collect())
    }

    pub unsafe fn arguments(array: *mut u8, len: u32, is_root: bool) -> Self {
        let is_given = is_root && !Sentinel::ArgvNull.is_at(array);
        if is_given { Self::until_blank(array, len, len as usize) } else { Self::new(Vec::new()) }
    }

    pub fn pointer(&mut self) -> *mut Argument {
        self.pointers.as_mut_ptr().cast()
    }

    unsafe fn until_blank(first: *mut u8, len: u32, stride: usize) -> Self {
        let texts = (0..).map(|index| Text::new(first.add(index * stride), len));
        Self::new(texts.take_while(|text| text.0[0] != 0).collect())
    }

    fn new(mut texts: Vec<Text>) -> Self {
        let pointers = texts.iter_mut().map(Text::pointer).chain([ptr::null_mut()]).collect();
        Self { _texts: texts, pointers }
    }
}

/// `array_of_argv(count, *)`: one list of arguments in each row.
pub struct WordLists {
    _lists: Vec<Words>,
    pointers: Vec<*const Argument>,
}

impl WordLists {
    pub unsafe fn new(array: *mut u8, len: u32, count: i32, is_root: bool) -> Self {
        let count = if is_root && !Sentinel::ArgvsNull.is_at(array) { count.max(0) as usize } else { 0 };
        let row = |row| Words::until_blank(array.add(row * len as usize), len, count * len as usize);
        let mut lists: Vec<Words> = (0..count).map(row).collect();
        let pointers = lists.iter_mut().map(|list| list.pointer().cast_const()).collect();
        Self { _lists: lists, pointers }
    }

    pub fn pointer(&mut self) -> *mut ArgumentList {
        if self.pointers.is_empty() { ptr::null_mut() } else { self.pointers.as_mut_ptr().cast() }
    }
}
