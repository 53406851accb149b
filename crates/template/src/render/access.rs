//! Attributes, subscripts, slices and iteration.

use super::Fault;
use super::collections::{DICT_METHODS, LIST_METHODS, SET_METHODS};
use super::evaluator::{Evaluator, Flow, ITEM, fail, failure, lack};
use super::strings::STRING_METHODS;
use super::text::Str;
use super::value::{ListId, Value};
use super::{Origin, TracedText};

/// A negative index counts from the end.
pub fn position(index: i64, length: usize) -> Option<usize> {
    let index = if index < 0 { index + length as i64 } else { index };
    usize::try_from(index).ok().filter(|it| *it < length)
}

impl<'a> Evaluator<'a> {
    pub fn attribute(&mut self, owner: &Value<'a>, name: &Str<'a>) -> Flow<'a> {
        self.spend(1 + name.len() / 8)?;
        let found = match owner {
            Value::Unknown(_) => Some(owner.clone()),
            // No template reaches any macro of this installed package.
            Value::Undefined(owner)
                if self.templates.configured.iter().any(|it| **it == **owner) =>
            {
                return failure(format!("the macro `{}` is not defined", &**name), Fault::NoMacro);
            }
            Value::Undefined(owner) => {
                // It may be a package whose macros we were not given.
                return lack(format!("`{}` is not defined", &**owner));
            }
            Value::Str(_) => owner.method(STRING_METHODS, name),
            Value::List(_) => owner.method(LIST_METHODS, name),
            Value::Tuple(_) => owner.method(&["count", "index"], name),
            Value::Set(_) => owner.method(SET_METHODS, name),
            Value::Dict(id) => match owner.method(DICT_METHODS, name) {
                None => self.field(*id, name)?,
                method => method,
            },
            Value::Namespace(id) => self.lookup(*id, &Value::Str(name.clone()))?,
            Value::Loop(id, index) => {
                self.loop_attribute(*id, *index, name).or_else(|| owner.method(&["cycle"], name))
            }
            Value::Package(package) => self.macro_in(package, name).map(Value::Macro),
            Value::Object(object) => self.object_attribute(*object, name)?,
            Value::Relation(relation) => self.relation_attribute(relation, name)?,
            Value::Column(column) => self.column_attribute(column, name)?,
            Value::Pattern(_) => owner.method(super::dbt::PATTERN_METHODS, name),
            Value::Match(_) => owner.method(&["group", "groups"], name),
            _ => None,
        };
        Ok(found.unwrap_or_else(|| Value::Undefined(name.clone())))
    }

    fn loop_attribute(
        &mut self,
        id: ListId,
        index: Option<usize>,
        name: &str,
    ) -> Option<Value<'a>> {
        let items = &self.lists[id];
        let Some(index) = index else {
            return match name {
                "first" | "last" => Some(Value::Bool(true)),
                _ => items.first().cloned(),
            };
        };
        let (at, length) = (index as i64, items.len() as i64);
        Some(match name {
            "index" => Value::Int(at + 1),
            "index0" => Value::Int(at),
            "revindex" => Value::Int(length - at),
            "revindex0" => Value::Int(length - at - 1),
            "first" => Value::Bool(at == 0),
            "last" => Value::Bool(at + 1 == length),
            "length" => Value::Int(length),
            "depth" => Value::Int(1),
            "depth0" => Value::Int(0),
            "previtem" => items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => items.get(index + 1)?.clone(),
            _ => return None,
        })
    }

    pub fn item(&mut self, owner: &Value<'a>, key: &Value<'a>) -> Flow<'a> {
        [owner, key].into_iter().filter_map(Value::as_str).try_for_each(|it| self.read(it))?;
        if let Some(id) = self.doubt(owner).or_else(|| self.doubt(key)) {
            return Ok(Value::Unknown(id));
        }
        let found = match (owner, key, key.as_int()) {
            (Value::Dict(id), Value::Str(name), _) => self.field(*id, name)?,
            (Value::Dict(id), ..) => self.lookup(*id, key)?,
            (Value::List(id) | Value::Tuple(id) | Value::Match(id), _, Some(index)) => {
                let items = &self.lists[*id];
                let unknown = || items.iter().take(64).find(|it| matches!(it, Value::Unknown(_)));
                position(index, items.len()).map(|it| &items[it]).or_else(unknown).cloned()
            }
            (Value::Str(text), _, Some(index)) => {
                let at = position(index, text.chars().count());
                let letter = at.and_then(|it| text.char_indices().nth(it));
                letter.map(|(at, it)| self.substring(text, at..at + it.len_utf8())).transpose()?
            }
            (Value::Undefined(name), ..) => return fail(format!("`{}` is not defined", &**name)),
            _ => None,
        };
        match (found, key) {
            (Some(found), _) => Ok(found),
            (None, Value::Str(name)) => self.attribute(owner, name),
            (None, _) => Ok(Value::undefined()),
        }
    }

    pub fn slice(&mut self, owner: &Value<'a>, bounds: &[Value<'a>; 3]) -> Flow<'a> {
        if let Some(id) = bounds.iter().chain([owner]).find_map(|it| self.doubt(it)) {
            return Ok(Value::Unknown(id));
        }
        let [start, stop, step] = bounds.each_ref().map(Value::as_int);
        let step = step.unwrap_or(1);
        if step == 0 {
            return fail("the step of a slice is zero");
        }
        let positions = |length: usize| {
            let length = length as i64;
            let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
            let clamp = |it: i64| if it < 0 { it + length } else { it }.clamp(low, high);
            let (first, last) = if step > 0 { (low, high) } else { (high, low) };
            let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
            std::iter::successors(Some(start), move |it| it.checked_add(step))
                .take_while(move |it| if step > 0 { *it < stop } else { *it > stop })
                .map(|it| it as usize)
        };
        match owner {
            Value::Str(text) => {
                self.spend(text.len())?;
                let starts: Vec<_> =
                    text.char_indices().map(|it| it.0).chain([text.len()]).collect();
                let mut result = TracedText::default();
                let mut kept = positions(starts.len() - 1).map(|it| starts[it]..starts[it + 1]);
                if step == 1 {
                    let first = kept.next().unwrap_or_default();
                    return self.substring(text, first.start..kept.last().unwrap_or(first).end);
                }
                kept.try_for_each(|it| self.append_part(&mut result, text, it))?;
                Ok(result.into())
            }
            Value::List(id) | Value::Tuple(id) => {
                let items = &self.lists[*id];
                let items = positions(items.len()).map(|it| items[it].clone()).collect();
                if let Value::List(_) = owner { self.list(items) } else { self.tuple(items) }
            }
            other => fail(format!("{} cannot be sliced", other.kind())),
        }
    }

    /// What a loop over the value would see. An unknown value has one unknown item.
    pub fn items(&mut self, value: &Value<'a>) -> Flow<'a, Vec<Value<'a>>> {
        match value {
            Value::List(id) | Value::Tuple(id) | Value::Set(id) => {
                self.spend(1 + ITEM * self.lists[*id].len())?;
                Ok(self.lists[*id].clone())
            }
            Value::Dict(id) => Ok(self.entries(*id)?.into_iter().map(|it| it.0).collect()),
            Value::Str(text) => {
                self.spend(ITEM * text.len())?;
                if let Some(id) = self.doubt(value) {
                    return Ok(vec![Value::Unknown(id)]);
                }
                let ranges = text.char_indices().map(|(at, it)| at..at + it.len_utf8());
                ranges.map(|it| self.substring(text, it)).collect()
            }
            Value::Undefined(_) => Ok(Vec::new()),
            Value::Unknown(_) => Ok(vec![value.clone()]),
            other => fail(format!("{} has no items", other.kind())),
        }
    }

    /// An unknown item may stand for any number of them, so it makes the length unknown.
    pub fn length(&mut self, value: &Value<'a>) -> Flow<'a> {
        let length = match value {
            Value::Str(text) => self.doubt(value).map_or(Ok(text.chars().count()), Err),
            Value::List(id) | Value::Tuple(id) | Value::Set(id) => {
                self.spend(self.lists[*id].len() / 4)?;
                let unknown = self.lists[*id].iter().find_map(|it| match it {
                    Value::Unknown(id) => Some(*id),
                    Value::Str(text) => text.runs().take(16).find_map(|it| match it.1 {
                        Origin::Unknown(id) => Some(id),
                        _ => None,
                    }),
                    _ => None,
                });
                unknown.map_or(Ok(self.lists[*id].len()), Err)
            }
            Value::Dict(id) => {
                self.dicts[*id].unknown_key.map_or(Ok(self.dicts[*id].entries.len()), Err)
            }
            Value::Undefined(_) => Ok(0),
            other => return fail(format!("{} has no length", other.kind())),
        };
        Ok(length.map_or_else(Value::Unknown, |it| Value::Int(it as i64)))
    }
}
