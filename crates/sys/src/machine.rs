//! What kind of machine this is.

use std::fs;

use crate::topology::parse_cpu_list;

/// Such as "AMD EPYC 9R14, 192 CPUs". It does not depend on the affinity mask, and needs no quoting in a file.
pub fn description() -> String {
    let online = fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    let cpus = parse_cpu_list(online.trim()).map_or(0, |cpus| cpus.len());
    let model = model().replace(|letter: char| !letter.is_ascii_alphanumeric() && !"()@.-".contains(letter), " ");
    format!("{}, {cpus} CPUs", model.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The brand string. `/proc/cpuinfo` has it too, but reading that may ask each CPU for its frequency.
#[cfg(target_arch = "x86_64")]
fn model() -> String {
    let leaves = (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid);
    let words = leaves.flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    words.flat_map(u32::to_le_bytes).map(char::from).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn model() -> String {
    let arms_id = fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    format!("{} {}", std::env::consts::ARCH, arms_id.unwrap_or_default())
}
