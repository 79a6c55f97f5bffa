//! A lenient parser for YAML as models and people write it.
//!
//! A strict parser refuses an unquoted `: ` and drops everything after ` #`, and real descriptions
//! have both. Here a value is kept as written, and read as text, a list or a map on demand.

/// A value: what follows its key on the line, and the lines under it.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    inline: String,
    below: Vec<String>,
}

pub(super) fn parse(block: &str) -> Vec<(String, Node)> {
    entries_of(block.replace("\r\n", "\n").split(['\n', '\r']))
}

/// Splits `key: value`. The key is lowercased, and each `-` in it becomes `_`.
pub(super) fn split_key(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.trim_start().split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
        && !value.starts_with("//");
    is_key.then(|| (key.to_lowercase().replace('-', "_"), value.trim()))
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Returns true if `line` is indented deeper than `margin`. A tab has no agreed width, so the
/// line's indent must start with the margin's exact characters.
fn is_within(margin: &str, line: &str) -> bool {
    line.strip_prefix(margin).is_some_and(|rest| rest.starts_with(char::is_whitespace))
}

fn entries_of<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(String, Node)> {
    let mut entries: Vec<(String, Node)> = Vec::new();
    let mut margin = None;
    for line in lines {
        let at_margin = !margin.is_some_and(|margin| is_within(margin, line));
        if let Some((key, value)) = split_key(line).filter(|_| at_margin) {
            margin = Some(indent(line));
            entries.push((key, Node::inline(value)));
        } else if let Some((_, node)) = entries.last_mut()
            && !(at_margin && line.trim_start().starts_with('#'))
        {
            node.below.push(line.to_owned());
        }
    }
    entries
}

/// Returns the block without each entry that has this key, at the top level or under `metadata`.
pub(super) fn without_key(block: &str, unwanted: &str) -> String {
    let mut kept = String::new();
    let mut top: Option<(String, &str)> = None;
    let mut dropping = None;
    // A line keeps its own end, so that what stays is unchanged.
    for line in block.split_inclusive(if block.contains('\n') { '\n' } else { '\r' }) {
        let entry = split_key(line);
        if dropping.is_some_and(|margin| entry.is_none() || is_within(margin, line)) {
            continue;
        }
        dropping = None;
        if let Some((key, _)) = entry {
            let parent = top.as_ref().filter(|(_, margin)| is_within(margin, line));
            if key == unwanted && parent.is_none_or(|(name, _)| name == "metadata") {
                dropping = Some(indent(line));
                continue;
            } else if parent.is_none() {
                top = Some((key, indent(line)));
            }
        }
        kept += line;
    }
    kept
}

fn within_brackets(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

impl Node {
    fn inline(text: &str) -> Self {
        Self { inline: text.trim().to_owned(), below: Vec::new() }
    }

    fn lines_below(&self) -> impl Iterator<Item = &str> {
        self.below.iter().map(|line| line.trim()).filter(|line| !line.is_empty())
    }

    /// Returns the value as prose, in which ` #` does not start a comment.
    pub(super) fn text(&self) -> String {
        let is_block_marker = self.inline.starts_with(['|', '>'])
            && self.inline[1..].chars().all(|c| "+-123456789".contains(c));
        if is_block_marker {
            return self.lines_below().collect::<Vec<_>>().join(if self.inline.starts_with('|') {
                "\n"
            } else {
                " "
            });
        }
        let joined = [self.inline.as_str()]
            .into_iter()
            .chain(self.lines_below())
            .collect::<Vec<_>>()
            .join(" ");
        match joined.trim() {
            "~" | "null" => String::new(),
            value => unquote(value).unwrap_or_else(|| value.to_owned()),
        }
    }

    /// Returns the value as a word, flag or date, in which ` #` starts a comment.
    pub(super) fn word(&self) -> String {
        match self.inline.split_once(" #") {
            Some((value, _)) if unquote(&self.inline).is_none() => Self::inline(value).text(),
            _ => self.text(),
        }
    }

    /// Parses the value as a list: `- item` lines, `[a, b]`, or `a, b`.
    pub(super) fn items(&self) -> Vec<Node> {
        let first_below = self
            .below
            .iter()
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let Some(first) =
            first_below.filter(|_| self.inline.is_empty() || self.inline.starts_with('#'))
        else {
            return self.flow_items();
        };
        if !first.trim_start().starts_with('-') {
            return if split_key(first).is_some() { vec![self.clone()] } else { self.flow_items() };
        }
        let mut items = Vec::<Node>::new();
        let margin = indent(first);
        for line in self.below.iter().filter(|line| !line.trim_start().starts_with('#')) {
            match (line.trim_start().strip_prefix('-'), items.last_mut()) {
                (Some(item), _) if !is_within(margin, line) => items.push(Self::inline(item)),
                (_, Some(last)) => last.below.push(line.trim().to_owned()),
                _ => {}
            }
        }
        items
    }

    /// Parses the value as a list of prose, in which a comma separates only within brackets.
    pub(super) fn phrases(&self) -> Vec<String> {
        let (word, text) = (self.word(), self.text());
        let is_list = within_brackets(&word).or(within_brackets(&text)).is_some()
            || (self.inline.is_empty() || self.inline.starts_with('#'))
                && self.lines_below().any(|line| line.starts_with('-'));
        let mut phrases: Vec<_> = if is_list {
            self.items().iter().map(Self::text).collect()
        } else {
            text.lines().map(str::to_owned).collect()
        };
        phrases.retain(|phrase| !phrase.trim().is_empty());
        phrases
    }

    /// Parses the value as a list of globs, of which one string may hold several.
    pub(super) fn globs(&self) -> Vec<String> {
        let words: Vec<_> = self.items().iter().map(Self::word).collect();
        let globs = words.iter().flat_map(|word| word.lines()).flat_map(split_commas);
        let globs = globs.map(str::trim).filter(|glob| !glob.is_empty() && !glob.starts_with('#'));
        globs.map(str::to_owned).collect()
    }

    fn flow_items(&self) -> Vec<Node> {
        // Before the closing bracket, ` #` starts no comment.
        let (word, text) = (self.word(), self.text());
        let inside = within_brackets(&word).or(within_brackets(&text)).unwrap_or(&word);
        split_commas(inside)
            .into_iter()
            .filter(|item| !item.trim().is_empty())
            .map(Self::inline)
            .collect()
    }

    /// Parses the value as a map: `key: value` lines, or `{key: value}`.
    pub(super) fn entries(&self) -> Vec<(String, Node)> {
        match self.inline.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(inside) => entries_of(split_commas(inside).into_iter().map(str::trim)),
            None => entries_of([&self.inline].into_iter().chain(&self.below).map(String::as_str)),
        }
    }
}

/// Splits at the commas outside quotes and brackets.
fn split_commas(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    let mut previous = ',';
    for (place, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) if c == open && previous != '\\' => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') if matches!(previous, ',' | ':' | '[' | '{') => quote = Some(c),
            // Two single quotes stand for one.
            (None, '\'') if text[..place].ends_with('\'') => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 0 => {
                parts.push(&text[start..place]);
                start = place + 1;
            }
            _ => {}
        }
        if !c.is_whitespace() {
            previous = c;
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Returns the unescaped contents of `value`, if all of it is one quoted string.
fn unquote(value: &str) -> Option<String> {
    let mut chars = value.chars();
    let quote = chars.next().filter(|c| matches!(c, '"' | '\''))?;
    let mut text = String::new();
    loop {
        match chars.next()? {
            '\'' if quote == '\'' && chars.as_str().starts_with('\'') => text.push(chars.next()?),
            c if c == quote => {
                let rest = chars.as_str();
                return (rest.is_empty() || rest.starts_with(" # ")).then_some(text);
            }
            '\\' if quote == '"' => match chars.next()? {
                'n' => text.push('\n'),
                't' => text.push('\t'),
                c @ ('"' | '\\' | '/') => text.push(c),
                c => match unescape_code(c, chars.as_str()) {
                    Some((decoded, rest)) => {
                        text.push(decoded);
                        chars = rest.chars();
                    }
                    None => text.extend(['\\', c]),
                },
            },
            c => text.push(c),
        }
    }
}

/// Decodes the digits of `\xHH`, `\uHHHH` or `\UHHHHHHHH`, and gives what follows them.
fn unescape_code(letter: char, after: &str) -> Option<(char, &str)> {
    let (digits, rest) = after.split_at_checked(2 << "xuU".find(letter)?)?;
    let code = u32::from_str_radix(digits, 16).ok()?;
    char::from_u32(code).map(|c| (c, rest)).or_else(|| {
        let (low, rest) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
        let pair = [u16::try_from(code).ok()?, u16::from_str_radix(low, 16).ok()?];
        Some((char::decode_utf16(pair).next()?.ok()?, rest))
    })
}
