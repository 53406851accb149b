//! Liquid, and Looker's own substitutions.

use std::collections::BTreeMap;

/// Stands for part of a name that is chosen when a query runs.
pub const DYNAMIC: &str = "lookml_dynamic";
/// Past this many, the last variant is [`DYNAMIC`].
const MOST_VARIANTS: usize = 256;
const DEEPEST: usize = 64;

/// Replaces each `${…}` or `@{…}`, as `sigil` says. One that `value` does not know stays.
pub fn substitute(
    text: &str,
    sigil: &str,
    mut value: impl FnMut(&str) -> Option<String>,
) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, (name, after))) =
        rest.split_once(sigil).and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        done += before;
        done += &value(name.trim()).unwrap_or_else(|| format!("{sigil}{name}}}"));
        rest = after;
    }
    done + rest
}

/// Whether `name` could be what `pattern` becomes, where that has [`DYNAMIC`] parts.
pub fn fits_dynamic(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
    let [start, end] = [pattern.split(DYNAMIC).next(), pattern.rsplit(DYNAMIC).next()]
        .map(Option::unwrap_or_default);
    name.starts_with(start) && name.ends_with(end)
}

enum Piece<'a> {
    Text(&'a str),
    /// A parameter or a variable, by name.
    Output(&'a str),
    Branches(Vec<Vec<Piece<'a>>>),
}

/// What an unquoted parameter may be: one of these or, if there are none, any name.
pub(super) type Parameters = BTreeMap<String, Vec<String>>;

/// Texts that between them take every branch, and the names that the Liquid uses.
pub(super) fn expand(text: &str, parameters: &Parameters) -> (Vec<String>, Vec<String>) {
    let text = in_production(text);
    if !text.contains("{%") && !text.contains("{{") {
        return (vec![text], Vec::new());
    }
    let mut reader = Reader { rest: &text, names: Vec::new(), values: parameters.clone() };
    let mut pieces = Vec::new();
    // An end with no start is passed over.
    while !reader.rest.is_empty() {
        pieces.extend(reader.sequence(0).0);
    }
    let mut variants = variants(&pieces, &reader.values);
    variants.iter_mut().for_each(|variant| *variant = with_placeholders(variant));
    variants.dedup();
    reader.names.sort();
    reader.names.dedup();
    (variants, reader.names)
}

/// `-- if prod --` and `-- if dev --` each govern the rest of their line.
fn in_production(text: &str) -> String {
    let line = |line: &str| {
        line.split("-- if dev --").next().unwrap_or_default().replace("-- if prod --", "")
    };
    if text.contains("-- if ") {
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    } else {
        text.into()
    }
}

struct Reader<'a> {
    rest: &'a str,
    names: Vec<String>,
    /// Of parameters, and of variables that are assigned strings.
    values: Parameters,
}

impl<'a> Reader<'a> {
    /// Up to a tag that belongs to the block around it, which is given too.
    fn sequence(&mut self, depth: usize) -> (Vec<Piece<'a>>, &'a str) {
        let mut pieces = Vec::new();
        loop {
            let rest = self.rest;
            let is_tag = |&(at, _): &(usize, _)| rest[at + 1..].starts_with(['%', '{']);
            let start = rest.match_indices('{').find(is_tag).map_or(rest.len(), |(at, _)| at);
            let is_output = rest[start..].starts_with("{{");
            let tag = rest
                .get(start + 2..)
                .and_then(|it| it.split_once(if is_output { "}}" } else { "%}" }));
            let Some((code, after)) = tag else {
                pieces.push(Piece::Text(std::mem::take(&mut self.rest)));
                return (pieces, "");
            };
            pieces.push(Piece::Text(&rest[..start]));
            self.rest = after;
            let code = code.trim_matches(|it: char| it == '-' || it.is_whitespace());
            let (verb, argument) = if is_output {
                ("", code)
            } else {
                code.split_once(char::is_whitespace).unwrap_or((code, ""))
            };
            self.note_names(argument);
            match verb {
                "" | "parameter" => pieces
                    .push(Piece::Output(argument.split('|').next().unwrap_or_default().trim())),
                "if" | "unless" | "case" if depth < DEEPEST => {
                    pieces.push(self.branches(verb, depth))
                }
                "elsif" | "else" | "when" | "endif" | "endunless" | "endcase" => {
                    return (pieces, verb);
                }
                "condition" | "incrementcondition" => pieces.push(Piece::Text("((")),
                "endcondition" | "endincrementcondition" => {
                    pieces.push(Piece::Text(") is not null)"))
                }
                "date_start" | "date_end" | "table_date_range" => pieces.push(Piece::Text("null")),
                "comment" | "capture" => {
                    let end = self
                        .rest
                        .split_once(&format!("end{verb}"))
                        .and_then(|(_, it)| it.split_once("%}"));
                    self.rest = end.map_or("", |(_, after)| after);
                    self.values.entry(argument.trim().into()).or_default().push(DYNAMIC.into());
                }
                "assign" | "for" => self.assign(argument),
                _ => {}
            }
        }
    }

    fn branches(&mut self, verb: &str, depth: usize) -> Piece<'a> {
        let (mut branches, mut has_else) = (Vec::new(), false);
        loop {
            let (branch, end) = self.sequence(depth + 1);
            branches.push(branch);
            has_else |= end == "else";
            if end.is_empty() || end.starts_with("end") {
                break;
            }
        }
        branches.drain(..usize::from(verb == "case" && branches.len() > 1));
        branches.extend((!has_else).then(Vec::new));
        Piece::Branches(branches)
    }

    fn assign(&mut self, argument: &str) {
        let (name, value) =
            argument.split_once('=').or(argument.split_once(" in ")).unwrap_or((argument, ""));
        let value = value.trim();
        let literal = ['"', '\''].into_iter().find_map(|it| {
            value.strip_prefix(it)?.strip_suffix(it).filter(|own| !own.contains(it))
        });
        self.values
            .entry(name.trim().into())
            .or_default()
            .push(literal.unwrap_or(UNKNOWN_VALUE).into());
    }

    fn note_names(&mut self, code: &str) {
        let unquoted = code.split(['"', '\'']).step_by(2);
        let words = unquoted
            .flat_map(|part| part.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it)));
        let names = words.map(|word| word.split("._").next().unwrap_or_default());
        self.names
            .extend(names.filter(|name| name.starts_with(char::is_alphabetic)).map(Into::into));
    }
}

/// A value that is not known. It becomes a literal, or part of a name if it touches one.
const UNKNOWN_VALUE: &str = "\u{1}";

fn with_placeholders(text: &str) -> String {
    let is_in_name = |it: char| it.is_alphanumeric() || "_.`\"".contains(it);
    let (mut parts, mut done) = (text.split(UNKNOWN_VALUE), String::new());
    done += parts.next().unwrap_or_default();
    for part in parts {
        let follows_from = done
            .split_whitespace()
            .next_back()
            .is_some_and(|it| ["from", "join"].contains(&&*it.to_lowercase()));
        let is_name = done.ends_with(is_in_name) || part.starts_with(is_in_name) || follows_from;
        done += if is_name { DYNAMIC } else { "0" };
        done += part;
    }
    done
}

/// The first takes each first branch, the second each second, and so on.
fn variants(pieces: &[Piece], values: &Parameters) -> Vec<String> {
    let mut all = vec![String::new()];
    for piece in pieces {
        let mut choices = match piece {
            Piece::Text(text) => vec![(*text).to_owned()],
            Piece::Branches(branches) => {
                branches.iter().flat_map(|it| variants(it, values)).collect()
            }
            Piece::Output(name) if let Some(field) = name.strip_suffix("._sql") => {
                vec![format!("${{{field}}}")]
            }
            Piece::Output("_view._name") => vec!["${TABLE}".into()],
            Piece::Output(name) => match values.get(
                name.trim_end_matches("._parameter_value").rsplit('.').next().unwrap_or_default(),
            ) {
                Some(known) if known.is_empty() => vec![DYNAMIC.into()],
                Some(known) => known.clone(),
                None => vec![UNKNOWN_VALUE.into()],
            },
        };
        if choices.len() > MOST_VARIANTS {
            choices.truncate(MOST_VARIANTS - 1);
            choices.push(DYNAMIC.into());
        }
        let last = all.last().cloned().unwrap_or_default();
        all.resize(all.len().max(choices.len()), last);
        for (number, variant) in all.iter_mut().enumerate() {
            *variant += choices.get(number).or(choices.last()).map_or("", String::as_str);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        let parameters = [("pick".into(), vec!["x".into(), "y".into()]), ("free".into(), vec![])];
        let variants = expand(text, &parameters.into()).0;
        variants
            .iter()
            .map(|it| it.split_whitespace().collect::<String>())
            .collect::<Vec<_>>()
            .join(" | ")
    }

    #[test]
    fn every_branch_is_in_some_variant() {
        assert_eq!(
            expanded(
                "{% if p %}a{% elsif q %}{% if r %}b{% else %}c{% endif %}{% else %}d{% endif %}"
            ),
            "a | b | c | d"
        );
        assert_eq!(
            expanded("a{%- unless p -%}+b{% endunless %}{% comment %}{% if %}{% endcomment %}"),
            "a+b | a"
        );
        assert_eq!(expanded("{% case p %} {% when 1 %}a{% else %}b{% endcase %}"), "a | b");
        assert_eq!(expanded("-- if prod -- a\n-- if dev -- b"), "a");
    }

    #[test]
    fn a_parameter_is_each_of_its_values_or_a_placeholder() {
        assert_eq!(expanded("t.{% parameter v.pick %}_id"), "t.x_id | t.y_id");
        assert_eq!(
            expanded("{% assign c = 'k' %}{{ c }} + {{ free._parameter_value }}"),
            "k+lookml_dynamic"
        );
        assert_eq!(
            expanded("{{ _user_attributes['s'] }}.t limit {% parameter n %}"),
            "lookml_dynamic.tlimit0"
        );
        assert_eq!(expanded("{% condition f %} a {% endcondition %}"), "((a)isnotnull)");
        assert_eq!(
            expand("{% if v.f._in_query and g == 'h' %}{% endif %}", &Parameters::new()).1,
            ["and", "g", "v.f"]
        );
    }
}
