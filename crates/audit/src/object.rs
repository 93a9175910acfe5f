//! Looks up a symbol in an object that the loader has mapped.

use core::ffi::{CStr, c_char};

const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_FLAGS: usize = 30;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DF_STATIC_TLS: usize = 0x10;

/// The start of the loader's `struct link_map`. Only the loader makes these, so the pointers can be trusted.
#[repr(C)]
pub struct LinkMap {
    base: usize,
    path: *const c_char,
    /// Tags and values, up to a tag of zero.
    dynamic: *const [usize; 2],
}

/// `Elf64_Sym`.
#[repr(C)]
struct Symbol {
    name: u32,
    kind_and_visibility: u16,
    /// Zero if the symbol is only imported.
    section: u16,
    value_and_size: [u64; 2],
}

impl LinkMap {
    /// Empty for the executable.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader keeps a C string there.
        unsafe { CStr::from_ptr(self.path) }
    }

    /// Whether it is a library whose thread-local storage must lie at a fixed place.
    pub fn has_static_tls(&self) -> bool {
        self.entry(DT_FLAGS).is_some_and(|flags| flags & DF_STATIC_TLS != 0)
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        let (Some(symbols), Some(strings)) = (self.table::<Symbol>(DT_SYMTAB), self.table::<c_char>(DT_STRTAB)) else {
            return false;
        };
        // SAFETY: the indices come from the object's hash table, which the loader follows in the same way.
        unsafe {
            let is_it = |index: u32| {
                let symbol = &*symbols.add(index as usize);
                symbol.section != 0 && CStr::from_ptr(strings.add(symbol.name as usize)).to_bytes() == name
            };
            match self.table(DT_GNU_HASH) {
                Some(table) => search_gnu_table(table, name, is_it),
                None => self.table(DT_HASH).is_some_and(|table| search_elf_table(table, name, is_it)),
            }
        }
    }

    fn entry(&self, tag: usize) -> Option<usize> {
        // SAFETY: we stop at the entry that ends the dynamic section.
        let entries = (0..).map_while(|index| unsafe { self.dynamic.wrapping_add(index).as_ref() });
        entries.take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let address = self.entry(tag)?;
        // The loader adds the base only where it may write the section.
        let is_relative = address < self.base || self.base.checked_add(address).is_none();
        Some((if is_relative { address.wrapping_add(self.base) } else { address }) as *const T)
    }
}

/// # Safety
/// `table` must point at a `DT_GNU_HASH` table.
unsafe fn search_gnu_table(table: *const u32, name: &[u8], is_it: impl Fn(u32) -> bool) -> bool {
    // SAFETY: four words give the sizes of the Bloom filter, the buckets and the chains, which follow in that order.
    let word = |index: u32| unsafe { *table.add(index as usize) };
    let (bucket_count, first_symbol, buckets) = (word(0), word(1), 4 + 2 * word(2));
    let hash = name.iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    let mut index = hash.checked_rem(bucket_count).map_or(0, |bucket| word(buckets + bucket));
    while index != 0 {
        let link = word(buckets + bucket_count + index - first_symbol);
        if link | 1 == hash | 1 && is_it(index) {
            return true;
        }
        index = if link & 1 == 0 { index + 1 } else { 0 };
    }
    false
}

/// # Safety
/// `table` must point at a `DT_HASH` table.
unsafe fn search_elf_table(table: *const u32, name: &[u8], is_it: impl Fn(u32) -> bool) -> bool {
    // SAFETY: two words give the sizes of the buckets and the chains, which follow.
    let word = |index: u32| unsafe { *table.add(index as usize) };
    let hash = name.iter().fold(0u32, |hash, &byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ (hash >> 24 & 0xf0)) & 0x0fff_ffff
    });
    let first = hash.checked_rem(word(0)).map(|bucket| word(2 + bucket));
    core::iter::successors(first, |index| Some(word(2 + word(0) + index))).take_while(|&index| index != 0).any(is_it)
}
