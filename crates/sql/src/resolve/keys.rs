//! Keys inside JSON, VARIANT, SUPER and maps. Each is a source of its own below its column, until
//! `finish` puts it beside that column's use.

use lineage_core::{KeyFlow, KeyPath, Role};
use sqlparser::ast::{BinaryOperator, Expr};

use super::{Call, Dep, Deps, Resolver, Step, Value};
use crate::name::is_among;
use crate::syntax::{integer_literal, string_literal};
use crate::{Name, Type};

/// A path stops here, so that `node -> 'next'` in a recursive CTE comes to an end.
const DEEPEST_KEY: usize = 16;
const MOST_FILTER_VALUES: usize = 1000;
/// In bytes. A longer string is no event's name.
const LONGEST_FILTER_VALUE: usize = 100;

/// These give the part of their first argument that the others name, or else all of it.
const TAKE_A_PART: &str = "json_value json_query json_extract json_extract_scalar json_extract_string \
    json_extract_array json_extract_string_array json_query_array json_value_array json_extract_path \
    json_extract_path_text jsonb_extract_path jsonb_extract_path_text jsonb_path_query_first \
    jsonb_path_query_array get_json_object variant_get try_variant_get get get_path get_ignore_case \
    map_extract map_extract_value";
/// Of those, these take one key for each argument.
const TAKE_SEVERAL_KEYS: &str =
    "json_extract_path json_extract_path_text jsonb_extract_path jsonb_extract_path_text";
/// These look at a part, and give something else.
const LOOK_AT_A_PART: &str = "json_exists jsonb_exists jsonb_path_exists json_type json_keys json_size \
    json_array_length map_contains map_contains_key";
/// These only change how their first argument is held.
const KEEP_KEYS: &str = "parse_json try_parse_json json_parse json from_json json_format json_serialize \
    to_json to_jsonb to_json_string to_variant to_object as_object";

impl Resolver<'_> {
    /// The dependencies of what is at this path in a value.
    pub fn deps_at(&mut self, value: &Value, path: &KeyPath) -> Deps {
        let mut deps = Deps::new();
        value.members().into_iter().flatten().for_each(|(_, member)| member.add_to(&mut deps));
        self.spend(value.deps.len() * path.keys.len());
        for dep in &value.deps {
            let mut dep = Dep { fieldwise: false, nameable: false, ..*dep };
            let has_room =
                self.sources.outwards(dep.source).count() + path.keys.len() <= DEEPEST_KEY;
            let is_followed = has_room && !self.sources.is_table(dep.source);
            if dep.key_flow == KeyFlow::Kept && is_followed {
                dep.source =
                    path.keys.iter().fold(dep.source, |outer, key| self.sources.key(outer, key));
            }
            deps.push(if path.is_open || !is_followed { dep.mixed() } else { dep });
        }
        deps
    }

    pub fn at_key(&mut self, value: &Value, key: &Name, ty: Type) -> Value {
        let deps = self.deps_at(value, &KeyPath::from_parts([Some(key.to_string())]));
        Value::new(deps, ty).through(Step::TRANSFORMED, None)
    }

    /// The dependencies of a call on its first argument, if that is one which takes JSON apart.
    pub fn deps_through_call(&mut self, call: &Call, first: &Value) -> Option<Deps> {
        let is = |names| is_among(&call.name, names);
        let given =
            call.arguments.iter().skip(1).map(|it| it.string().filter(|_| it.label.is_none()));
        let is_position =
            call.arguments.get(1).and_then(|it| integer_literal(it.expr()?)).is_some();
        let path = match () {
            _ if !call.is_builtin(self.dialect) => return None,
            _ if call.name == "count" => return Some(presence_of(first)),
            _ if is(KEEP_KEYS) || (is_position && is(TAKE_A_PART) && call.arguments.len() == 2) => {
                KeyPath::default()
            }
            _ if is(TAKE_SEVERAL_KEYS) => KeyPath::from_parts(given),
            _ if is(TAKE_A_PART) || is(LOOK_AT_A_PART) => KeyPath::from_parts(given.take(1)),
            _ => return None,
        };
        let is_bare = |text: String| !text.starts_with('$');
        self.has_bare_keys |= !path.keys.is_empty()
            && call.arguments.iter().filter_map(|it| it.string()).any(is_bare);
        Some(self.deps_at(first, &KeyPath { is_open: path.is_open || is(LOOK_AT_A_PART), ..path }))
    }

    /// Notes that a condition compares a column with a string, so that search can find the string.
    pub fn note_filter_value(&mut self, value: &Value, other: &Expr, step: Step) {
        if step.role == Role::Direct || self.filter_values.len() >= MOST_FILTER_VALUES {
            return;
        }
        let Some(text) = string_literal(other).filter(|it| it.len() <= LONGEST_FILTER_VALUE) else {
            return;
        };
        let copied = value.deps.iter().filter(|it| it.key_flow == KeyFlow::Kept);
        self.filter_values
            .extend(copied.take(MOST_FILTER_VALUES).map(|it| (it.source, text.clone())));
    }
}

/// The path that `->` and its kin take into their left side.
pub(super) fn path_of_operator(operator: &BinaryOperator, right: &Expr) -> Option<KeyPath> {
    use BinaryOperator::{Arrow, HashArrow, HashLongArrow, LongArrow, Question};
    let text = || string_literal(right).filter(|_| matches!(right, Expr::Value(_)));
    Some(match operator {
        Arrow | LongArrow if integer_literal(right).is_some() => KeyPath::default(),
        Arrow | LongArrow => KeyPath::parse(&text()?),
        Question => KeyPath { is_open: true, ..KeyPath::parse(&text()?) },
        HashArrow | HashLongArrow => {
            let text = text().filter(|it| !it.contains(['"', '\\']))?;
            let parts = text.trim().strip_prefix('{')?.strip_suffix('}')?.split(',');
            KeyPath::from_parts(parts.map(|it| Some(it.trim().into())))
        }
        _ => return None,
    })
}

/// The dependencies of a test for NULL, which no key inside the value changes.
pub(super) fn presence_of(value: &Value) -> Deps {
    let ignoring = &mut |dep: Dep| match dep.key_flow {
        KeyFlow::Kept => Dep { key_flow: KeyFlow::Ignored, ..dep },
        _ => dep,
    };
    value.map(ignoring).all_deps()
}
