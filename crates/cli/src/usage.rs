//! How a command is called: the source of its help, its man page and its completions.

#[derive(Default)]
pub struct Usage {
    /// Such as `tutti sim`.
    pub command: String,
    pub arguments: String,
    /// One sentence, without its full stop.
    pub purpose: String,
    pub details: String,
    /// Flags, and arguments that stand by themselves.
    pub entries: Vec<Entry>,
    pub subcommands: Vec<Usage>,
    /// Whether a program and its arguments follow the flags.
    pub starts_program: bool,
}

pub struct Entry {
    pub names: Vec<String>,
    /// A word for each value, such as `NAME VALUE` or `node|slot`.
    pub values: String,
    pub help: String,
}

impl Usage {
    pub fn help(&self) -> String {
        let Self { command, arguments, purpose, details, .. } = self;
        let mut text = format!("Usage: {command} {arguments}\n\n{purpose}. {details}\n\n");
        for entry in &self.entries {
            let form = format!("{} {}", entry.names.join(", "), entry.values);
            let gap = if form.len() > 32 { format!("\n{:34}", "") } else { String::new() };
            text += &format!("  {:32}{gap} {}\n", form.trim_end(), entry.help);
        }
        text.extend(self.subcommands.iter().map(|other| format!("\n{}: {}.\n", other.command, other.purpose)));
        text
    }

    /// The last word of the command.
    pub fn name(&self) -> &str {
        self.command.rsplit(' ').next().unwrap_or_default()
    }

    /// This command and all below it, each before its own subcommands.
    pub fn family(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.subcommands.iter().flat_map(Self::family)).collect()
    }

    /// Each spelling that is a word by itself, unlike `-cc=COMMAND`.
    pub fn flags(&self) -> impl Iterator<Item = (&str, &Entry)> {
        let spellings = self.entries.iter().flat_map(|entry| entry.names.iter().map(move |name| (&**name, entry)));
        spellings.filter(|(name, _)| name.starts_with('-') && !name.contains('='))
    }
}

impl Entry {
    /// `names` are separated by spaces.
    pub fn new(names: &str, values: &str, help: &str) -> Self {
        Self { names: names.split(' ').map(String::from).collect(), values: values.into(), help: help.into() }
    }

    /// The words that its value may be. Those in capitals stand for something else.
    pub fn choices(&self) -> Vec<&str> {
        let is_literal = |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
        self.values.split(['|', ',']).filter(is_literal).collect()
    }
}
