//! Writes OpenSHMEM's entry points.
//!
//! Each one only passes its arguments on, so that it compiles to a jump. A handler takes the team or active set, the
//! other parameters, the table's own arguments, the context and the call, as far as it has them. Twins do not call each
//! other, so the loader has nothing to relocate.

use super::{Context, Function, functions, replace_word, split_declaration};

/// Those that a handler does not get as they are.
const NOT_PASSED: [&str; 5] = ["PE_start", "logPE_stride", "PE_size", "pSync", "pWrk"];

pub fn generate() -> String {
    functions()
        .iter()
        .flat_map(|function| [function.definition(&function.name), function.definition(&function.twin())])
        .collect()
}

impl Function {
    fn definition(&self, name: &str) -> String {
        let call = &format!("Call::new(c{:?})", self.name);
        if self.element.name == "longdouble" && (self.returns == "T " || self.parameters.contains(&"T value".into())) {
            let (access, context) = (&name[name.len() - 1..], if self.context == Context::Given { "ctx" } else { "" });
            return format!("long_double!({access} {name}({context}) {call});\n");
        }
        // A callee may leave variable arguments unread, so they need no declaration.
        let declared = self.parameters.iter().filter(|&it| it != "...").map(|it| split_declaration(it));
        let list: Vec<_> = declared.clone().map(|(c, name)| format!("{name}: {}", self.rust_type(c))).collect();
        let mut arguments: Vec<_> = declared.map(|(_, name)| name).collect();
        let among = match arguments.first() {
            _ if arguments.contains(&"PE_size") => {
                "Among::ActiveSet { start: PE_start, log_stride: logPE_stride, size: PE_size }"
            }
            Some(&"team") if self.handler.starts_with("collective::") && !self.name.ends_with("scan") => {
                arguments.remove(0);
                "Among::Team(team)"
            }
            _ => "",
        };
        let context = match self.context {
            Context::None => "",
            Context::Default => "Ctx::DEFAULT",
            Context::Given => arguments.remove(0),
        };
        let basic = format!("Basic::{}", self.element.basic);
        let words = [("T", self.element.rust), ("BYTES", self.element.bytes), ("BASIC", &basic)];
        let handler = words.iter().fold(self.handler.clone(), |text, (word, value)| replace_word(&text, word, value));
        let (path, own) = handler.trim_end_matches(')').split_once('(').unwrap_or((&handler, ""));
        let arguments = [among].into_iter().chain(arguments).chain([own, context, call]);
        let arguments: Vec<_> = arguments.filter(|it| !it.is_empty() && !NOT_PASSED.contains(it)).collect();
        let (returns, end) = match self.returns.trim() {
            "void" => (String::new(), ";"),
            c => (format!(" -> {}", self.rust_type(c)), ""),
        };
        format!(
            "#[unsafe(no_mangle)]\nunsafe extern \"C-unwind\" fn {name}({}){returns} {{\n    {path}({}){end}\n}}\n",
            list.join(", "),
            arguments.join(", "),
        )
    }

    fn rust_type(&self, c: &str) -> String {
        let is_pointer = c.ends_with('*');
        let base = match c.trim_start_matches("const ").trim_start_matches("volatile ").trim_end_matches([' ', '*']) {
            // Handlers without a type parameter move bytes.
            "T" if !self.handler.contains("<T>") && !self.handler.starts_with("wait::") => "u8",
            "T" => self.element.rust,
            "void" | "char" => "u8",
            "int" => "i32",
            "long" => "i64",
            "size_t" => "usize",
            "ptrdiff_t" => "isize",
            "uint64_t" => "u64",
            "shmem_ctx_t" => "Ctx",
            "shmem_team_t" => "TeamHandle",
            "shmem_team_config_t" => "Config",
            other => panic!("{} has the unknown type {other}", self.name),
        };
        let pointer = if c.starts_with("const ") { "*const " } else { "*mut " };
        format!("{}{base}", if is_pointer { pointer } else { "" })
    }
}
