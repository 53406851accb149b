//! Reads TMDL into the JSON that `model.bim` has for the same model. Each object gains its `line`.

use serde_json::{Map, Value, json};

use crate::documents::Lines;
use crate::words::{is_among, quoted};

const DEEPEST: usize = 32;
const FENCE: &str = "```";
/// What a file may declare at its top.
const ROOTS: &str = "table model database relationship expression role cultureInfo culture perspective dataSource \
    function queryGroup annotation extendedProperty ref createOrReplace bindingInfo measure column partition";

/// An object whose children are still to come.
struct Open {
    indent: usize,
    /// Its key in its parent, and whether that holds a list.
    key: String,
    is_listed: bool,
    members: Map<String, Value>,
}

/// A name, in quotes or not, and what follows it.
pub(super) fn name(text: &str, end: char) -> (String, &str) {
    match text.strip_prefix('\'') {
        Some(inside) => quoted(inside, '\''),
        None => {
            let (own, rest) = text.split_at(text.find(end).unwrap_or(text.len()));
            (own.trim().into(), rest)
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let lines = Vec::from_iter(text.lines());
    let spaces = |line: &&str| line.len() - line.trim_start_matches(' ').len();
    let unit = lines
        .iter()
        .filter(|it| !it.trim().is_empty())
        .map(spaces)
        .filter(|&it| it > 0)
        .min()
        .filter(|_| !text.contains("\n\t"))
        .unwrap_or(4);
    let indent = |line: &str| {
        line.chars()
            .map_while(|it| {
                [(' ', 1), ('\t', unit)].iter().find(|own| own.0 == it).map(|own| own.1)
            })
            .sum::<usize>()
    };
    let (mut open, mut root, mut description, mut next) =
        (Vec::<Open>::new(), Map::new(), Vec::new(), 0);
    while let Some(&line) = lines.get(next) {
        next += 1;
        let (own, number, content) = (indent(line), next, line.trim());
        if let Some(comment) = content.strip_prefix("///") {
            description.push(comment.trim());
        }
        if content.is_empty() || content.starts_with("//") {
            continue;
        }
        close(&mut open, &mut root, own);
        let (word, rest) = content
            .split_at(content.find(|it: char| !it.is_alphanumeric()).unwrap_or(content.len()));
        if word.is_empty() || (open.is_empty() && !is_among(word, ROOTS)) {
            return Err(format!("line {number} starts no object or property"));
        }
        if open.len() == DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep at line {number}"));
        }
        let (rest, mut members) = (rest.trim_start(), Map::new());
        let parent = open.last_mut().map_or(&mut root, |it| &mut it.members);
        if let Some(value) = rest.strip_prefix(':').map(str::trim) {
            let unquoted = value
                .strip_prefix('"')
                .filter(|_| value.ends_with('"'))
                .map(|it| quoted(it, '"').0);
            let value = unquoted.unwrap_or_else(|| value.into());
            // This is the one property that may be given several times.
            if word != "groupByColumn" {
                parent.insert(word.into(), value.into());
            } else if let Value::Array(all) = parent.entry("groupByColumns").or_insert(json!([])) {
                all.push(json!({"groupingColumn": value}));
            }
            continue;
        }
        let (own_name, rest) = name(rest, '=');
        let is_listed = !own_name.is_empty();
        if let Some(first) = rest.trim_start().strip_prefix('=').map(str::trim) {
            // An object's properties are one level in, and its expression two.
            let least = own + unit * (1 + usize::from(is_listed));
            let after = &lines[next..];
            let least = after
                .iter()
                .find(|it| !it.trim().is_empty())
                .filter(|_| first.is_empty())
                .map_or(least, |it| indent(it).clamp(own + 1, least));
            let length = match first == FENCE {
                true => after
                    .iter()
                    .position(|it| it.trim() == FENCE)
                    .ok_or_else(|| format!("the expression at line {number} never ends"))?,
                false => after
                    .iter()
                    .take_while(|it| it.trim().is_empty() || indent(it) >= least)
                    .count(),
            };
            let body = [first.trim_start_matches(FENCE)]
                .into_iter()
                .chain(after[..length].iter().map(|it| it.trim_start_matches('\t')));
            members.insert("expression".into(), Vec::from_iter(body).join("\n").trim().into());
            next += length + usize::from(first == FENCE);
        }
        members.extend(
            [
                ("name", json!(own_name)),
                ("line", json!(number)),
                ("description", json!(std::mem::take(&mut description).join(" "))),
            ]
            .map(|(key, it)| (key.into(), it)),
        );
        let key = if is_listed {
            format!("{word}s").replace("hierarchys", "hierarchies")
        } else {
            word.into()
        };
        open.push(Open { indent: own, key, is_listed, members });
    }
    close(&mut open, &mut root, 0);
    Ok(root.into())
}

/// Ends the objects that are indented this far or further.
fn close(open: &mut Vec<Open>, root: &mut Map<String, Value>, indent: usize) {
    while let Some(Open { key, is_listed, members, .. }) = open.pop_if(|it| it.indent >= indent) {
        let slot = open
            .last_mut()
            .map_or(&mut *root, |it| &mut it.members)
            .entry(key)
            .or_insert(Value::Null);
        match slot.as_array_mut() {
            Some(list) if is_listed => list.push(members.into()),
            _ => *slot = if is_listed { json!([members]) } else { members.into() },
        }
    }
}

/// The model in a `model.bim`, with the line on which each table, column and measure is named.
pub(super) fn from_bim(text: &str) -> Result<Value, String> {
    let mut file: Value = serde_json::from_str(text).map_err(|it| it.to_string())?;
    let mut model =
        file.get_mut("model").filter(|it| it.is_object()).ok_or("it has no `model`")?.take();
    let (lines, mut start) = (Lines::new(text), text.find("\"tables\"").unwrap_or_default());
    let place = |object: &mut Value, start: &mut usize| {
        *start += text[*start..].find(&format!("\"name\": {}", object["name"])).unwrap_or_default();
        object.as_object_mut().map(|it| it.insert("line".into(), lines.at(*start).into()));
    };
    for table in
        model["tables"].as_array_mut().into_iter().flatten().filter(|_| text.contains("\"name\": "))
    {
        place(table, &mut start);
        for key in ["columns", "measures", "partitions", "hierarchies"] {
            let mut within = start;
            table
                .get_mut(key)
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(|it| place(it, &mut within));
        }
    }
    Ok(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tabs_spaces_and_fences_give_the_same_model() {
        let text = "table 'It''s'\n\t/// Sum\n\tmeasure M =\n\t\t\tSUM(\n\t\t\t[a])\n\t\tformatString: 0\n\n\tmeasure N = ```\n\t\t\t1\n\t\t\t```\n";
        for text in [text.to_owned(), text.replace('\t', "  ")] {
            let table = &parse(&text).unwrap()["tables"][0];
            let (first, second) = (&table["measures"][0], &table["measures"][1]);
            assert_eq!(
                [
                    &table["name"],
                    &first["description"],
                    &first["formatString"],
                    &second["expression"]
                ],
                ["It's", "Sum", "0", "1"]
            );
            assert_eq!(first["expression"].as_str().unwrap().replace(' ', ""), "SUM(\n[a])");
        }
    }
}
