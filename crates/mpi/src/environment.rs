//! Facts about this library and the machine that it runs on.

pub fn processor_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes at most the given length.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = name.split(|&byte| byte == 0).next().filter(|name| !name.is_empty());
    String::from_utf8_lossy(name.unwrap_or(b"localhost")).into_owned()
}
