//! Python's string methods, which keep the origin of what they copy.

use std::ops::Range;

use super::TracedText;
use super::evaluator::{Evaluator, Flow, ITEM, fail};
use super::format::Spec;
use super::text::Str;
use super::value::{Args, Value};

pub const STRING_METHODS: &[&str] = &[
    "lower",
    "upper",
    "replace",
    "split",
    "strip",
    "join",
    "format",
    "startswith",
    "endswith",
    "lstrip",
    "rstrip",
    "rsplit",
    "splitlines",
    "partition",
    "rpartition",
    "removeprefix",
    "removesuffix",
    "casefold",
    "title",
    "capitalize",
    "find",
    "rfind",
    "index",
    "rindex",
    "count",
    "ljust",
    "rjust",
    "center",
    "zfill",
    "isdigit",
    "isnumeric",
    "isdecimal",
    "isalpha",
    "isalnum",
    "isspace",
    "islower",
    "isupper",
    "isidentifier",
    "isascii",
];

impl<'a> Evaluator<'a> {
    pub fn string_method(&mut self, text: &Str<'a>, name: &str, args: &Args<'a>) -> Flow<'a> {
        self.read(text)?;
        let changes_case = matches!(name, "lower" | "casefold" | "upper" | "title" | "capitalize");
        self.spend(if changes_case { 12 + text.len() / 4 } else { 0 })?;
        match name {
            "lower" | "casefold" => return Ok(Value::Str(text.lower())),
            "upper" => return Ok(Value::Str(text.with_case(|_| true))),
            "title" => {
                return Ok(Value::Str(text.with_case(|it| !it.is_some_and(char::is_alphabetic))));
            }
            "capitalize" => return Ok(Value::Str(text.with_case(|it| it.is_none()))),
            "format" => return self.brace_format(text, args),
            "join" => return self.items(&args.or_none(0, "")).and_then(|it| self.join(&it, text)),
            _ => {}
        }
        if let Some(id) = args.positional.first().and_then(|it| self.doubt(it)) {
            return Ok(Value::Unknown(id));
        }
        match name {
            "replace" => {
                let old = self.string_argument(args, 0, "old")?;
                let new = self.string(&args.or_none(1, "new"))?;
                self.replace(text, &old, &new, limit(args.int(2, "count")))
            }
            "strip" | "lstrip" | "rstrip" => self.strip(text, name, args),
            "split" | "rsplit" => self.split(text, name == "rsplit", args),
            "splitlines" => {
                let keeps_ends = args.flag(0, "keepends");
                let lines = lines(text)
                    .map(|(line, end)| line.start..if keeps_ends { end } else { line.end });
                self.substrings(text, lines).and_then(|it| self.list(it))
            }
            "startswith" | "endswith" => {
                self.has_affix(text, name == "endswith", &args.or_none(0, ""))
            }
            _ => match self.doubt(&Value::Str(text.clone())).map(Value::Unknown).or(args.unknown())
            {
                Some(unknown) => Ok(unknown),
                None => self.inspect(text, name, args),
            },
        }
    }

    pub fn string_argument(&mut self, args: &Args<'a>, at: usize, name: &str) -> Flow<'a, Str<'a>> {
        match args.get(at, name) {
            Some(Value::Str(text)) => Ok(text.clone()),
            Some(Value::Unknown(id)) => Ok(Self::placeholder(*id)),
            Some(other) => fail(format!("`{name}` must be a string, not {}", other.kind())),
            None => fail(format!("the argument `{name}` is missing")),
        }
    }

    /// The methods that need all of the text to be known.
    fn inspect(&mut self, text: &Str<'a>, name: &str, args: &Args<'a>) -> Flow<'a> {
        let all = |holds: fn(char) -> bool| !text.is_empty() && text.chars().all(holds);
        let any = |holds: fn(char) -> bool| text.chars().any(holds);
        Ok(Value::Bool(match name {
            "isdigit" | "isnumeric" | "isdecimal" => all(char::is_numeric),
            "isalpha" => all(char::is_alphabetic),
            "isalnum" => all(char::is_alphanumeric),
            "isspace" => all(char::is_whitespace),
            "isascii" => text.is_ascii(),
            "islower" => any(char::is_lowercase) && !any(char::is_uppercase),
            "isupper" => any(char::is_uppercase) && !any(char::is_lowercase),
            "isidentifier" => {
                all(|it| it.is_alphanumeric() || it == '_') && !text.starts_with(char::is_numeric)
            }
            "ljust" | "rjust" | "center" | "zfill" => {
                let width = usize::try_from(args.int(0, "width").unwrap_or(80)).unwrap_or(0);
                let fill =
                    args.get(1, "").and_then(|it| it.as_str()?.chars().next()).unwrap_or(' ');
                let spec = match name {
                    "ljust" => Spec::padding(fill, '<', width),
                    "rjust" => Spec::padding(fill, '>', width),
                    "center" => Spec::padding(fill, '^', width),
                    _ => Spec::padding('0', '=', width),
                };
                let mut result = TracedText::default();
                self.write_formatted(&mut result, &Value::Str(text.clone()), &spec)?;
                return Ok(result.into());
            }
            _ => return self.locate(text, name, args),
        }))
    }

    /// The methods that look for a substring.
    fn locate(&mut self, text: &Str<'a>, name: &str, args: &Args<'a>) -> Flow<'a> {
        let (part, end) = (self.string_argument(args, 0, "sub")?, text.len());
        let offset = |index: i64| {
            let index =
                if index < 0 { (index + text.chars().count() as i64).max(0) } else { index };
            text.char_indices().nth(index as usize).map_or(end, |it| it.0)
        };
        let from = args.int(1, "").map_or(0, offset);
        let within = text.get(from..args.int(2, "").map_or(end, offset)).unwrap_or_default();
        let found = if name.starts_with('r') { within.rfind(&*part) } else { within.find(&*part) };
        match (name, found.map(|it| from + it)) {
            ("count", _) => Ok(Value::Int(within.matches(&*part).count() as i64)),
            ("removeprefix", _) if text.starts_with(&*part) => {
                self.substring(text, part.len()..end)
            }
            ("removesuffix", _) if text.ends_with(&*part) => {
                self.substring(text, 0..end - part.len())
            }
            ("removeprefix" | "removesuffix", _) => Ok(Value::Str(text.clone())),
            ("partition" | "rpartition", found) => {
                let edge = if name == "partition" { end } else { 0 };
                let (start, stop) = found.map_or((edge, edge), |it| (it, it + part.len()));
                self.substrings(text, [0..start, start..stop, stop..end])
                    .and_then(|it| self.tuple(it))
            }
            (_, Some(at)) => Ok(Value::Int(text[..at].chars().count() as i64)),
            ("find" | "rfind", None) => Ok(Value::Int(-1)),
            _ => fail(format!("`{name}` did not find the substring")),
        }
    }

    pub fn substrings(
        &mut self,
        text: &Str<'a>,
        ranges: impl IntoIterator<Item = Range<usize>>,
    ) -> Flow<'a, Vec<Value<'a>>> {
        ranges
            .into_iter()
            .map(|it| self.spend(ITEM).and_then(|()| self.substring(text, it)))
            .collect()
    }

    pub fn join(&mut self, items: &[Value<'a>], separator: &Str) -> Flow<'a> {
        self.spend(12)?;
        let mut result = TracedText::default();
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.append(&mut result, separator)?;
            }
            self.write(&mut result, item)?;
        }
        Ok(result.into())
    }

    pub fn replace(&mut self, text: &Str<'a>, old: &str, new: &Str, count: usize) -> Flow<'a> {
        self.spend(12)?;
        let (mut result, mut copied) = (TracedText::default(), 0);
        let found = text.match_indices(old).map(|it| it.0..it.0 + old.len());
        for range in
            found.filter(|it| text.is_known_in(it.start..it.end.max(it.start + 1))).take(count)
        {
            self.spend(1)?;
            self.append_part(&mut result, text, copied..range.start)?;
            self.append(&mut result, new)?;
            copied = range.end;
        }
        self.append_part(&mut result, text, copied..text.len())?;
        Ok(result.into())
    }

    fn strip(&mut self, text: &Str<'a>, name: &str, args: &Args<'a>) -> Flow<'a> {
        let letters = args.get(0, "chars").and_then(Value::as_str);
        self.spend(letters.map_or(0, |it| it.len().saturating_mul(text.len()) / 256))?;
        let is_kept = |&(at, letter): &(usize, char)| {
            !letters.map_or(letter.is_whitespace(), |it| it.contains(letter))
                || !text.is_known_in(at..at + letter.len_utf8())
        };
        let (mut start, mut end) = (0, text.len());
        if name != "lstrip" {
            end = text.char_indices().rfind(is_kept).map_or(0, |(at, it)| at + it.len_utf8());
        }
        if name != "rstrip" {
            start = text[..end].char_indices().find(is_kept).map_or(end, |it| it.0);
        }
        self.spend(text.len() - (end - start))?;
        self.substring(text, start..end)
    }

    fn split(&mut self, text: &Str<'a>, is_from_end: bool, args: &Args<'a>) -> Flow<'a> {
        let separator = args.get(0, "sep").and_then(Value::as_str);
        self.spend(text.len() / 2)?;
        let mut gaps: Vec<Range<usize>> = Vec::new();
        let (mut start, mut end) = (0, text.len());
        match separator {
            Some(it) if it.is_empty() => return fail("`split` is given an empty separator"),
            Some(it) => gaps.extend(text.match_indices(&**it).map(|(at, it)| at..at + it.len())),
            None if text.trim().is_empty() => return self.list(Vec::new()),
            None => {
                (start, end) = (end - text.trim_start().len(), text.trim_end().len());
                for (at, space) in text[start..end].match_indices(char::is_whitespace) {
                    let range = start + at..start + at + space.len();
                    match gaps.last_mut().filter(|it| it.end == range.start) {
                        Some(gap) => gap.end = range.end,
                        None => gaps.push(range),
                    }
                }
            }
        }
        gaps.retain(|it| text.is_known_in(it.clone()));
        let count = limit(args.int(1, "maxsplit")).min(gaps.len());
        let gaps = if is_from_end { &gaps[gaps.len() - count..] } else { &gaps[..count] };
        let starts = [start].into_iter().chain(gaps.iter().map(|it| it.end));
        let ends = gaps.iter().map(|it| it.start).chain([end]);
        let mut parts = self.substrings(text, starts.zip(ends).map(|(start, end)| start..end))?;
        // An unknown part may have separators of its own.
        for part in &mut parts {
            if part.as_str().is_some_and(|it| **it == *super::UNKNOWN) {
                *part = self.doubt(part).map_or(part.clone(), Value::Unknown);
            }
        }
        self.list(parts)
    }

    fn has_affix(&mut self, text: &Str<'a>, is_suffix: bool, affixes: &Value<'a>) -> Flow<'a> {
        let affixes = if let Value::Tuple(_) = affixes {
            self.items(affixes)?
        } else {
            vec![affixes.clone()]
        };
        let mut result = Ok(false);
        for affix in &affixes {
            let affix = self.string(affix)?;
            self.read(text)?;
            self.note_comparison(text, &affix)?;
            let length = affix.len().min(text.len());
            let range = if is_suffix { text.len() - length..text.len() } else { 0..length };
            if !text.is_known_in(range.clone()) {
                let doubt = self.doubt(&Value::Str(text.clone()));
                result = if result == Ok(true) { result } else { doubt.map_or(result, Err) };
            } else if text.get(range) == Some(&affix) {
                result = Ok(true);
            }
        }
        Ok(result.into())
    }
}

/// A negative count sets no limit.
pub fn limit(count: Option<i64>) -> usize {
    count.and_then(|it| usize::try_from(it).ok()).unwrap_or(usize::MAX)
}

/// Each line without its line break, and where that ends.
pub fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        Some((start..start + line.trim_end_matches(['\n', '\r']).len(), *end))
    })
}
