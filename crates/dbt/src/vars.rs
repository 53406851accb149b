//! The `vars` of dbt_project.yml, which a manifest does not have.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use lineage_core::text;
use rustc_hash::FxHashMap;
use yaml_rust2::parser::{Event, Parser};

use crate::jinja::has_jinja;
use crate::{PROJECT_FILE, project_root};

/// Every text under each name, at any depth, since a package may have a value of its own.
/// A value that is computed, or is an alias, is absent.
#[derive(Default)]
pub struct Vars(FxHashMap<String, Vec<Option<String>>>);

impl Vars {
    /// There are none if the manifest lies outside its project.
    pub fn for_manifest(manifest: &Path) -> Self {
        let settings = project_root(manifest).and_then(|it| fs::read(it.join(PROJECT_FILE)).ok());
        settings.and_then(|it| Self::parse(&text::decode(it))).unwrap_or_default()
    }

    fn parse(settings: &str) -> Option<Self> {
        let (mut parser, mut vars) = (Parser::new_from_str(settings), Self::default());
        // For each open collection, whether it is a mapping, and the key whose value is being read.
        let mut open: Vec<(bool, Option<String>)> = Vec::new();
        loop {
            let text = match parser.next_token().ok()?.0 {
                Event::StreamEnd => return Some(vars),
                event @ (Event::MappingStart(..) | Event::SequenceStart(..)) => {
                    open.push((matches!(event, Event::MappingStart(..)), None));
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    open.pop();
                    open.last_mut().into_iter().for_each(|it| it.1 = None);
                    continue;
                }
                Event::Scalar(text, ..) => Some(text).filter(|it| !has_jinja(it)),
                Event::Alias(_) => None,
                _ => continue,
            };
            // A variable's name is under `vars`, or under a package's name there.
            let mut keys = open.iter().filter_map(|it| it.1.as_ref());
            if keys.next().is_some_and(|it| it == "vars") {
                keys.take(2)
                    .for_each(|it| vars.0.entry(it.clone()).or_default().push(text.clone()));
            }
            if let Some((true, key)) = open.last_mut() {
                *key = key.is_none().then(|| text.unwrap_or_default());
            }
        }
    }

    /// The template with a literal in place of each call of `var` whose value is known.
    pub fn fill<'t>(&self, template: &'t str) -> Cow<'t, str> {
        let (mut filled, mut copied) = (String::new(), 0);
        for (at, _) in template.match_indices("var(") {
            let is_call = !template[..at].ends_with(|it: char| it.is_alphanumeric() || it == '_');
            if is_call
                && at >= copied
                && let Some((literal, rest)) = self.literal(&template[at + 4..])
            {
                filled.extend([&template[copied..at], &literal]);
                copied = template.len() - rest.len();
            }
        }
        if copied == 0 { template.into() } else { (filled + &template[copied..]).into() }
    }

    /// `arguments` follows `var(`. This also gives what is left after the call.
    fn literal<'t>(&self, arguments: &'t str) -> Option<(String, &'t str)> {
        let (name, rest) =
            arguments.trim_start().strip_prefix(['\'', '"'])?.split_once(['\'', '"'])?;
        let quoted = |it: &Option<String>| {
            Some(format!("'{}'", it.as_ref()?.replace('\\', " ").replace('\'', "\\'")))
        };
        let texts = self.0.get(name)?.iter().map(quoted).collect::<Option<Vec<_>>>()?.join(", ");
        match rest.trim_start().split_at_checked(1)? {
            (")", rest) => Some((texts, rest)),
            // The default stays, because the value may be another package's.
            (",", _) => Some((format!("({texts}"), rest)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_is_written_out_is_filled_in() {
        let settings =
            "name: &n a\nvars:\n  one: x\n  p: {list: [y, z]}\n  same: *n\n  env: \"{{ e }}\"";
        let vars = Vars::parse(settings).unwrap();
        assert_eq!(vars.fill("var('one') var( \"list\", 'd')"), "'x' ('y', 'z', 'd')");
        let unknown = "var('same') var('env') var('name') env_var('one') var('one' ~ x) var('é";
        assert_eq!(vars.fill(unknown), unknown);
    }
}
