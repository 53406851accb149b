//! The parts of Python's `re` and `itertools` that `modules` gives.

use regex_lite::{Captures, Regex, RegexBuilder};

use crate::render::TracedText;
use crate::render::evaluator::{Evaluator, Flow, ITEM, fail};
use crate::render::text::Str;
use crate::render::value::{Args, ListId, Value};

pub const PATTERN_METHODS: &[&str] = &["match", "fullmatch", "search", "findall", "sub", "split"];

pub fn regex_flag(name: &str) -> Option<i64> {
    match name {
        "I" | "IGNORECASE" => Some(2),
        "M" | "MULTILINE" => Some(8),
        "S" | "DOTALL" => Some(16),
        "X" | "VERBOSE" => Some(64),
        _ => None,
    }
}

fn compile(pattern: &str, function: &str, flags: i64) -> Option<Regex> {
    let pattern = match function {
        "match" => format!(r"\A(?:{pattern})"),
        "fullmatch" => format!(r"\A(?:{pattern})\z"),
        _ => pattern.to_owned(),
    };
    RegexBuilder::new(&pattern.replace(r"\Z", r"\z"))
        .case_insensitive(flags & 2 != 0)
        .multi_line(flags & 8 != 0)
        .dot_matches_new_line(flags & 16 != 0)
        .ignore_whitespace(flags & 64 != 0)
        .size_limit(32 << 10)
        .build()
        .ok()
        .filter(|it| it.captures_len() <= 32)
}

impl<'a> Evaluator<'a> {
    pub fn pattern_method(&mut self, id: ListId, name: &str, args: &Args<'a>) -> Flow<'a> {
        let mut args = args.clone();
        args.positional.insert(0, self.lists[id][0].clone());
        args.named.push(("flags".into(), self.lists[id][1].clone()));
        self.regex_function(name, &args)
    }

    pub fn regex_function(&mut self, name: &str, args: &Args<'a>) -> Flow<'a> {
        if let Some(unknown) = self.doubt_in(args) {
            return Ok(unknown);
        }
        let pattern = match args.get(0, "pattern") {
            Some(Value::Pattern(id)) => return self.pattern_method(*id, name, &args.skip(1)),
            _ => self.string_argument(args, 0, "pattern")?,
        };
        self.spend(32 + 4 * pattern.len())?;
        let (text_at, flags_at) = match name {
            "compile" => {
                return self
                    .new_list(vec![Value::Str(pattern), args.or_none(1, "flags")])
                    .map(Value::Pattern);
            }
            "escape" => return Ok(Value::text(regex_lite::escape(&pattern))),
            "sub" => (2, 4),
            "split" => (1, 3),
            _ => (1, 2),
        };
        let text = self.string_argument(args, text_at, "string")?;
        let Some(regex) = compile(&pattern, name, args.int(flags_at, "flags").unwrap_or(0)) else {
            return Ok(self.unknown("the result of a regular expression that lineage cannot run"));
        };
        let count = match name {
            "sub" => args.int(3, "count").filter(|it| *it > 0).unwrap_or(i64::MAX),
            "split" => args.int(2, "maxsplit").filter(|it| *it > 0).unwrap_or(i64::MAX),
            "findall" => i64::MAX,
            _ => 1,
        };
        // Each search may take every state of the pattern through the rest of the text.
        let states = if pattern.contains('{') { 1000 } else { pattern.len() + 8 };
        let (mut all, mut matches, mut end) = (regex.captures_iter(&text), Vec::new(), 0);
        for _ in 0..count {
            self.spend((text.len() - end + 8).saturating_mul(states) / 16)?;
            let Some(captures) = all.next() else { break };
            let whole = captures.get(0).map_or(end..end, |it| it.range());
            matches.push((end..whole.start, self.groups_of(&text, &captures)?));
            end = whole.end;
        }
        let mut parts = Vec::new();
        for (before, groups) in matches {
            match (name, &groups[..]) {
                ("findall", [only] | [_, only]) => parts.push(only.clone()),
                ("findall", _) => parts.push(self.tuple(groups[1..].to_vec())?),
                ("split", _) => {
                    parts.push(self.substring(&text, before)?);
                    parts.extend(groups.into_iter().skip(1));
                }
                ("sub", _) => {
                    parts.push(self.substring(&text, before)?);
                    let replacement = self.string_argument(args, 1, "repl")?;
                    parts.push(self.expand(&replacement, &groups)?);
                }
                _ => return self.new_list(groups).map(Value::Match),
            }
        }
        if matches!(name, "sub" | "split") {
            parts.push(self.substring(&text, end..text.len())?);
        }
        match name {
            "sub" => self.join(&parts, &"".into()),
            "split" | "findall" => self.list(parts),
            _ => Ok(Value::None),
        }
    }

    fn groups_of(&mut self, text: &Str<'a>, captures: &Captures) -> Flow<'a, Vec<Value<'a>>> {
        self.spend(8 + ITEM * captures.len())?;
        captures
            .iter()
            .map(|it| it.map_or(Ok(Value::None), |it| self.substring(text, it.range())))
            .collect()
    }

    /// Fills in the `\1` and `\g<1>` of a replacement.
    fn expand(&mut self, template: &Str<'a>, groups: &[Value<'a>]) -> Flow<'a> {
        self.spend(12 + template.len() / 2)?;
        let (mut result, mut copied) = (TracedText::default(), 0);
        while let Some(at) = template[copied..].find('\\').map(|it| copied + it) {
            self.append_part(&mut result, template, copied..at)?;
            let group = |digit: &u8| {
                groups.get(usize::from(digit - b'0')).filter(|it| !it.is_missing()).cloned()
            };
            let (value, length) = match &template.as_bytes()[at + 1..] {
                [digit @ b'1'..=b'9', ..] => (group(digit), 2),
                [b'g', b'<', digit @ b'0'..=b'9', b'>', ..] => (group(digit), 5),
                [b'g', ..] => return Ok(self.unknown("a named group of a regular expression")),
                [b'n', ..] => (Some(Value::text("\n")), 2),
                [b't', ..] => (Some(Value::text("\t")), 2),
                [b'\\', ..] => (Some(Value::text("\\")), 2),
                _ => (Some(Value::text("\\")), 1),
            };
            value.iter().try_for_each(|it| self.write(&mut result, it))?;
            copied = at + length;
        }
        self.append_part(&mut result, template, copied..template.len())?;
        Ok(result.into())
    }

    pub fn match_method(&mut self, id: ListId, name: &str, args: &Args<'a>) -> Flow<'a> {
        match (name, args.get(0, "").unwrap_or(&Value::Int(0))) {
            ("groups", _) => self.tuple(self.lists[id].iter().skip(1).cloned().collect()),
            (_, index @ Value::Int(_)) => self.item(&Value::Match(id), index),
            _ => Ok(self.unknown("a named group of a regular expression")),
        }
    }

    pub fn itertools(&mut self, name: &str, args: &Args<'a>) -> Flow<'a> {
        if let Some(unknown) = args.unknown() {
            return Ok(unknown);
        }
        let is_choice = matches!(name, "combinations" | "permutations");
        let inputs = args.positional.iter().take(if is_choice { 1 } else { usize::MAX });
        let pools = inputs.map(|it| self.items(it)).collect::<Flow<Vec<_>>>()?;
        let length = match (name, pools.first()) {
            ("chain", _) => return self.list(pools.concat()),
            (_, None) => return fail(format!("`{name}` needs a list")),
            ("product", _) => {
                args.int(usize::MAX, "repeat").unwrap_or(1).saturating_mul(pools.len() as i64)
            }
            (_, Some(pool)) => args.int(1, "r").unwrap_or(pool.len() as i64),
        };
        // Each row holds positions in the pools.
        let mut rows = vec![Vec::new()];
        for pool in pools.iter().cycle().take(usize::try_from(length).unwrap_or(0)) {
            self.spend(1)?;
            for row in std::mem::take(&mut rows) {
                self.spend(pool.len().saturating_mul(8 + row.len()))?;
                let fits = |at: &usize| match name {
                    "combinations" => row.last().is_none_or(|last| at > last),
                    "permutations" => !row.contains(at),
                    _ => true,
                };
                rows.extend((0..pool.len()).filter(fits).map(|at| [&row[..], &[at]].concat()));
            }
        }
        let tuples = rows.iter().map(|row| {
            self.tuple(
                row.iter().zip(pools.iter().cycle()).map(|(at, pool)| pool[*at].clone()).collect(),
            )
        });
        tuples.collect::<Flow<_>>().and_then(|it| self.list(it))
    }
}
