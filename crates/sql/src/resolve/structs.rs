//! Taking structs apart, and putting values of one shape together.

use lineage_core::{KeyFlow, KeyPath};

use super::{Column, Dep, Deps, NamerId, Open, Relation, Resolver, Value};
use crate::typing::{Form, Operand, Typing};
use crate::{Fingerprint, Name, Type};

/// A path stops here, so that `node.next` in a recursive CTE comes to an end.
const LONGEST_PATH: usize = 16;
const DEEPEST_STRUCT: usize = 64;
/// In fields and their dependencies.
const HEAVIEST_STRUCT: usize = 200_000;

impl Resolver<'_> {
    /// None if the value is known to have no such field.
    pub fn field(&mut self, value: &Value, name: &Name) -> Option<Value> {
        Some(self.unhashed_field(value, name)?.hashed(value.fingerprint.map(|it| it.field(name))))
    }

    fn unhashed_field(&mut self, value: &Value, name: &Name) -> Option<Value> {
        let shared = value.deps.iter().filter(|dep| !dep.fieldwise).copied();
        let case_matters = self.case_matters();
        let mut members = value.members().unwrap_or_default().iter();
        if let Some((_, member)) = members.find(|(other, _)| other == name) {
            let mut field = member.clone();
            field.deps.extend(shared.map(Dep::mixed));
            return Some(field.with_type(value.ty.with_innermost(member.ty.clone())));
        }
        let (name, ty) = match value.ty.innermost() {
            Type::Struct(fields) => {
                let field = fields.iter().find(|field| field.name == *name)?;
                (&field.name, field.ty.clone())
            }
            Type::Unknown => (name, Type::Unknown),
            Type::Map(_, ty) => return Some(self.at_key(value, name, Type::clone(ty))),
            _ => return Some(self.at_key(value, name, Type::some_scalar())),
        };
        let (mut deps, mut namer): (Deps, _) = (shared.collect(), None);
        if deps.iter().any(|dep| dep.key_flow == KeyFlow::Kept) {
            let inner = self.deps_at(
                &Value::scalar(deps.clone()),
                &KeyPath::from_parts([Some(name.to_string())]),
            );
            deps.iter_mut()
                .zip(inner)
                .for_each(|(own, it)| (own.source, own.key_flow) = (it.source, it.key_flow));
        }
        for dep in value.deps.iter().filter(|dep| dep.fieldwise) {
            let length = self.sources.outwards(dep.source).count();
            let stops =
                length > 1 && ty == Type::Unknown && self.dialect.names.nested_data_is_untyped;
            if stops || length > LONGEST_PATH || name.as_str().is_empty() {
                let inner = self.at_key(&Value::scalar(vec![*dep]), name, Type::Unknown).deps;
                deps.extend(inner.into_iter().map(|it| Dep { nameable: dep.nameable, ..it }));
                continue;
            }
            let source = self.sources.member(dep.source, name, case_matters);
            namer = namer.or(Some(NamerId::Source(source)));
            deps.push(Dep { source, fieldwise: ty.may_have_fields(), nameable: true, ..*dep });
        }
        Some(Value::new(deps, value.ty.with_innermost(ty)).with_namer(namer))
    }

    /// The fields that are known, each with only the dependencies that are its own.
    fn own_fields(&mut self, value: &Value) -> Option<Vec<(Name, Value)>> {
        if let Some(members) = value.members() {
            return Some(members.to_vec());
        }
        let fieldwise = value.deps.iter().filter(|dep| dep.fieldwise).copied().collect();
        let own = Value::new(fieldwise, value.ty.innermost().clone());
        self.spend(own.weight() * value.ty.fields()?.len());
        let fields = value.ty.fields()?.iter().map(|field| {
            let found = self.field(&own, &field.name).unwrap_or_default();
            (field.name.clone(), found.with_type(field.ty.clone()))
        });
        Some(fields.collect())
    }

    /// A struct's fields as columns. A value of unknown type may have any.
    pub fn fields_as_columns(&mut self, value: &Value, owner: &str, anchor: u32) -> Relation {
        let shared: Deps =
            value.deps.iter().filter(|dep| !dep.fieldwise).map(|it| it.mixed()).collect();
        let fields = self.own_fields(value).unwrap_or_default().into_iter().enumerate();
        let mut relation = Relation::of(fields.map(|(position, (name, mut field))| {
            field.deps.extend(&shared);
            Column::new(name.or_numbered(position), field)
        }));
        if value.ty == Type::Unknown {
            let row = Value::new(value.deps.clone(), Type::Unknown);
            let (position, owner) = (relation.columns().len(), Some(owner.into()));
            relation.open.push(Open { row, except: Vec::new(), position, owner, anchor });
        }
        relation
    }

    pub fn build_struct(&mut self, members: Vec<(Name, Value)>) -> Value {
        self.track_unnamed(|| {
            Some(Fingerprint::from_all(
                members.iter().map(|(name, _)| Fingerprint::of(name.as_str())),
            ))
        });
        let built = Value::from_struct(members);
        if built.depth() > DEEPEST_STRUCT || built.weight() > HEAVIEST_STRUCT {
            self.fuel = 0;
            return Value::default();
        }
        built
    }

    /// A value that may be either of two, as from UNION, CASE or COALESCE.
    pub fn either(&mut self, first: Value, second: Value) -> Value {
        self.combine(first, second, self.dialect.names.structs_pair_by_name)
    }

    /// Lets the column at this position be `other` too.
    pub fn either_at(&mut self, relation: &mut Relation, at: usize, other: Value) {
        self.combine_at(relation, at, other, self.dialect.names.structs_pair_by_name);
    }

    pub fn combine_at(&mut self, relation: &mut Relation, at: usize, other: Value, by_name: bool) {
        let own = std::mem::take(relation.value_mut(at));
        *relation.value_mut(at) = self.combine(own, other, by_name);
    }

    /// The first gives its name to both.
    pub fn combine(&mut self, first: Value, second: Value, by_name: bool) -> Value {
        let (namer, fingerprint) =
            (first.namer, Fingerprint::either(first.fingerprint, second.fingerprint));
        let term = self.derive_either(&first, &second);
        self.mix(first, second, by_name).with_namer(namer).hashed(fingerprint).with_term(term)
    }

    fn mix(&mut self, mut first: Value, second: Value, by_name: bool) -> Value {
        let is_null = |value: &Value| value.ty == Type::Unknown && value.weight() == 1;
        if is_null(&first) || is_null(&second) {
            let (null, other) = if is_null(&first) { (first, second) } else { (second, first) };
            let is_in_doubt =
                null.form == Form::Call && matches!(other.ty, Type::Scalar(_) | Type::Unknown);
            return match is_in_doubt {
                true if is_null(&other) => null,
                true if other.ty == Type::Unknown => other,
                true => Value::scalar(other.deps),
                false if null.form == Form::Null => {
                    let ty = self.typing().returned(other.ty.clone());
                    other.with_type(ty)
                }
                false if is_null(&other) && other.form == Form::Other => null,
                false => other,
            };
        }
        if !by_name {
            [&first, &second].into_iter().for_each(|side| self.keep_fields(side));
        }
        // The first side names the fields. If we cannot see them, any could be the second's.
        let hides_names = first.members().is_none()
            && *first.ty.innermost() == Type::Unknown
            && !first.deps.is_empty();
        if hides_names && !by_name && second.ty.fields().is_some() {
            second.add_to(&mut first.deps);
            return first.with_type(second.ty.with_innermost(Type::Unknown));
        }
        let ty = common_type(self.typing(), first.operand(), second.operand());
        if first.form != second.form {
            first.form = Form::Other;
        }
        let is_built = first.members().is_some() || second.members().is_some();
        let are_structs = first.ty.fields().is_some() && second.ty.fields().is_some();
        if !is_built && (!are_structs || first.ty.innermost() == second.ty.innermost()) {
            first.deps.extend(second.deps);
            return first.with_type(ty);
        }
        if !self.spend(first.weight().saturating_add(second.weight())) {
            return first;
        }
        let (ours, theirs) = (self.own_fields(&first), self.own_fields(&second));
        // Where a side's fields are not known, all of it may be in any field.
        let mut deps = Deps::new();
        for value in [&first, &second] {
            let shared =
                value.deps.iter().filter(|dep| !dep.fieldwise || value.ty.fields().is_none());
            deps.extend(shared.map(|&dep| Dep { fieldwise: false, ..dep.mixed() }));
        }
        let (mut members, theirs) = (ours.unwrap_or_default(), theirs.unwrap_or_default());
        let is_anonymous = members.iter().chain(&theirs).any(|(name, _)| name.as_str().is_empty());
        let by_name = (by_name && !is_anonymous) || !are_structs;
        for (position, (name, value)) in theirs.into_iter().enumerate() {
            let position = match by_name {
                true => members.iter().position(|(other, _)| *other == name),
                false => Some(position),
            };
            match position.and_then(|position| members.get_mut(position)) {
                Some((_, member)) => *member = self.combine(std::mem::take(member), value, by_name),
                None => members.push((name, value)),
            }
        }
        Value::new(deps, ty).with_members(members)
    }

    /// The value as a CAST, or a column of this type, leaves it.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        let (term, fingerprint) = (value.term, value.fingerprint);
        self.with_shape(value, ty).with_term(term).hashed(fingerprint)
    }

    fn with_shape(&mut self, value: Value, ty: Type) -> Value {
        let Some(wanted) = ty.fields() else {
            let is_plain = value.members().is_none() && !value.ty.may_have_fields();
            let deps =
                if is_plain { value.deps } else { self.deps_at(&value, &KeyPath::default()) };
            return Value::new(deps, ty);
        };
        self.keep_fields(&value);
        if value.members().is_none() && value.ty.innermost() == ty.innermost() {
            return value.with_type(ty);
        }
        let fields = self.own_fields(&value).filter(|_| value.ty.fields().is_some());
        let Some(fields) = fields else { return value.opaque(ty) };
        let by_name = self.dialect.names.structs_pair_by_name
            && fields.iter().any(|(name, _)| wanted.iter().any(|field| field.name == *name));
        let members = wanted.iter().enumerate().map(|(position, field)| {
            let given = match by_name {
                true => fields.iter().find(|(name, _)| *name == field.name),
                false => fields.get(position),
            };
            let given = given.map(|(_, value)| value.clone()).unwrap_or_default();
            (field.name.clone(), self.convert(given, field.ty.clone()))
        });
        let members = members.collect();
        let shared = value.deps.into_iter().filter(|dep| !dep.fieldwise).collect();
        Value::new(shared, ty).with_members(members)
    }
}

fn common_type(typing: &Typing, ours: Operand, theirs: Operand) -> Type {
    let (first, second) = (ours.0, theirs.0);
    match (first, second) {
        _ if first == second => first.clone(),
        (Type::Array(first), Type::Array(second)) => {
            common_type(typing, (first, Form::Other), (second, Form::Other)).array_of()
        }
        (Type::Scalar(_), Type::Scalar(_)) => typing.common(ours, theirs),
        (Type::Scalar(_), Type::Unknown) | (Type::Unknown, Type::Scalar(_)) => Type::some_scalar(),
        (Type::Unknown | Type::Scalar(_), _) => second.clone(),
        _ => first.clone(),
    }
}
