//! What an expression depends on.

use std::cmp::{Ordering, Reverse};
use std::rc::Rc;

use lineage_core::{KeyFlow, Mask, Role, Subtype};
use sqlparser::ast::Ident;

use super::sources::SourceId;
use crate::derivation::TermId;
use crate::syntax::offset_of;
use crate::typing::{Form, Operand};
use crate::{Certainty, Field, Fingerprint, Name, Type};

/// The steps that a column or a field counts as, which is about its size in dependencies.
pub(super) const COLUMN_COST: usize = 16;

/// How the expression being resolved bears on the output or clause that it is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub role: Role,
    pub subtype: Subtype,
}

impl Step {
    pub const IDENTITY: Self = Self { role: Role::Direct, subtype: Subtype::Identity };
    pub const TRANSFORMED: Self = Self { role: Role::Direct, subtype: Subtype::Transformation };
    /// These four decide which rows there are, or their order.
    pub const JOIN: Self = Self::rows(Subtype::Join);
    pub const FILTER: Self = Self::rows(Subtype::Filter);
    pub const GROUP: Self = Self::rows(Subtype::GroupBy);
    pub const SORT: Self = Self::rows(Subtype::Sort);

    pub const fn rows(subtype: Subtype) -> Self {
        Self { role: Role::Auxiliary, subtype }
    }

    pub fn transformed(self) -> Self {
        self.around(Self::TRANSFORMED)
    }

    pub fn aggregated(self) -> Self {
        self.around(Self { role: Role::Direct, subtype: Subtype::Aggregation })
    }

    pub fn steering(self, subtype: Subtype) -> Self {
        self.around(Self { role: Role::Indirect, subtype })
    }

    /// The weaker role decides. Between equals, it is the step nearer the column.
    pub fn around(self, inner: Self) -> Self {
        match self.role.cmp(&inner.role) {
            Ordering::Greater => self,
            Ordering::Equal if self.role == Role::Direct && self.subtype > inner.subtype => self,
            _ => inner,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dep {
    pub source: SourceId,
    pub step: Step,
    /// The offset of the name or star that is responsible.
    pub anchor: u32,
    /// The offset of the last select item that computed anything from it.
    pub formula: u32,
    /// The value has the source's shape, so a field of one is that field of the other.
    pub fieldwise: bool,
    /// The value is still the source under its own name, which the SQL has yet to spell out.
    pub nameable: bool,
    pub certainty: Certainty,
    pub keep: Keep,
    pub mask: Mask,
    pub key_flow: KeyFlow,
}

/// Whether a scalar subquery keeps a dependency. There, an array counts only for the fields read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keep {
    Always,
    /// The unnested array itself: any field that is read stands in for it.
    UnlessRead,
    /// A field of an unnested array that the SQL built.
    Never,
}

impl Dep {
    pub const NO_ANCHOR: u32 = u32::MAX;

    pub fn on(source: SourceId, step: Step, fieldwise: bool) -> Self {
        Self {
            source,
            step,
            anchor: Self::NO_ANCHOR,
            formula: Self::NO_ANCHOR,
            fieldwise,
            nameable: step == Step::IDENTITY,
            certainty: Certainty::Sure,
            keep: Keep::Always,
            mask: Mask::Plain,
            key_flow: KeyFlow::Kept,
        }
    }

    /// The same dependency, of something that is no longer the source's value.
    pub fn mixed(self) -> Self {
        let key_flow = if self.key_flow == KeyFlow::Kept { KeyFlow::Mixed } else { self.key_flow };
        Self { key_flow, ..self }
    }

    /// The place that changes how the source is used becomes the responsible one.
    pub fn through(mut self, step: Step, at: Option<u32>) -> Self {
        let step = step.around(self.step);
        if let Some(at) = at
            && (step != self.step || self.anchor == Self::NO_ANCHOR)
        {
            self.anchor = at;
        }
        Self { step, ..self }
    }

    /// The same dependency, but no surer than this.
    pub fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }

    /// What tells two dependencies apart. Direct ones differ only in degree.
    fn key(&self) -> impl Ord + use<> {
        let subtype = (self.step.role != Role::Direct).then_some(self.step.subtype);
        (self.source, self.step.role, subtype, self.fieldwise, self.keep)
    }
}

pub(super) type Deps = Vec<Dep>;

/// Keeps one of each kind of dependency: the surest, then the one that changes the value most.
pub(super) fn dedup(deps: &mut Deps) {
    deps.sort_unstable_by_key(|dep| {
        (dep.key(), dep.certainty, Reverse(dep.step.subtype), dep.anchor)
    });
    deps.dedup_by(|later, kept| {
        let same = later.key() == kept.key();
        if same {
            kept.nameable |= later.nameable;
            kept.mask = kept.mask.min(later.mask);
            kept.key_flow = kept.key_flow.max(later.key_flow);
        }
        same
    });
}

/// A [`crate::Namer`] that is cheap to copy. A star passes it on, and a use by name does not.
#[derive(Clone, Copy)]
pub(super) enum NamerId {
    Source(SourceId),
    Written(u32),
}

#[derive(Clone, Default)]
pub(super) struct Value {
    /// What all of it depends on. Fieldwise ones are for fields other than the `members`.
    pub deps: Deps,
    pub ty: Type,
    /// What names it, while it is a column or a field.
    pub namer: Option<NamerId>,
    /// Likewise, if fingerprints are being taken.
    pub fingerprint: Option<Fingerprint>,
    /// Likewise, if a derivation is being made. A literal has one too.
    pub term: Option<TermId>,
    pub form: Form,
    /// The fields of a built struct, or of the structs in an array.
    members: Option<Rc<Members>>,
}

struct Members {
    list: Vec<(Name, Value)>,
    weight: usize,
    depth: usize,
}

impl Value {
    pub fn new(deps: Deps, ty: Type) -> Self {
        Self {
            deps,
            ty,
            namer: None,
            fingerprint: None,
            term: None,
            form: Form::Other,
            members: None,
        }
    }

    pub fn null() -> Self {
        Self { form: Form::Null, ..Self::default() }
    }

    pub fn scalar(deps: Deps) -> Self {
        Self::new(deps, Type::some_scalar())
    }

    pub fn from_struct(members: Vec<(Name, Value)>) -> Self {
        Self::new(Deps::new(), Type::Struct(Default::default())).with_members(members)
    }

    /// An unknown type stays so: there may be more fields than these.
    pub fn with_members(mut self, mut list: Vec<(Name, Value)>) -> Self {
        list.iter_mut().for_each(|(_, value)| dedup(&mut value.deps));
        if self.ty.fields().is_some() {
            let field =
                |(name, value): &(Name, Value)| Field { name: name.clone(), ty: value.ty.clone() };
            self.ty = self.ty.with_innermost(Type::Struct(list.iter().map(field).collect()));
        }
        let weight = list
            .iter()
            .fold(COLUMN_COST * list.len(), |sum, (_, value)| sum.saturating_add(value.weight()));
        let depth = 1 + list.iter().map(|(_, value)| value.depth()).max().unwrap_or(0);
        Self { members: Some(Rc::new(Members { list, weight, depth })), ..self }
    }

    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn with_namer(self, namer: Option<NamerId>) -> Self {
        Self { namer, ..self }
    }

    pub fn named_by(self, name: &Ident) -> Self {
        self.with_namer(Some(NamerId::Written(offset_of(name.span))))
    }

    pub fn hashed(self, fingerprint: Option<Fingerprint>) -> Self {
        Self { fingerprint, ..self }
    }

    pub fn with_term(self, term: Option<TermId>) -> Self {
        Self { term, ..self }
    }

    pub fn operand(&self) -> Operand<'_> {
        (&self.ty, self.form)
    }

    pub fn members(&self) -> Option<&[(Name, Value)]> {
        self.members.as_ref().map(|members| &members.list[..])
    }

    /// How much work it is to visit all of it.
    pub fn weight(&self) -> usize {
        let members = self.members.as_ref().map_or(0, |members| members.weight);
        members.saturating_add(1 + self.deps.len())
    }

    pub fn depth(&self) -> usize {
        self.members.as_ref().map_or(0, |members| members.depth)
    }

    /// The same shape, with every dependency changed.
    pub fn map(&self, change: &mut impl FnMut(Dep) -> Dep) -> Self {
        let deps = self.deps.iter().map(|&dep| change(dep)).collect();
        let members = self.members.as_ref().map(|members| {
            let list = members.list.iter().map(|(name, value)| (name.clone(), value.map(change)));
            Rc::new(Members { list: list.collect(), ..**members })
        });
        Self { deps, ty: self.ty.clone(), members, ..*self }
    }

    pub fn through(&self, step: Step, at: Option<u32>) -> Self {
        self.map(&mut |dep| dep.through(step, at))
    }

    pub fn uncertain(&self) -> Self {
        self.map(&mut |dep| dep.at_most(Certainty::Uncertain))
    }

    pub fn masked(self, mask: Mask) -> Self {
        match mask {
            Mask::Plain => self,
            _ => self.map(&mut |dep| Dep { mask: dep.mask.max(mask), ..dep }),
        }
    }

    pub fn visit(&self, visit: &mut impl FnMut(&Dep)) {
        self.deps.iter().for_each(&mut *visit);
        self.members().into_iter().flatten().for_each(|(_, value)| value.visit(visit));
    }

    /// Adds everything that it depends on to something that uses all of it.
    pub fn add_as(&self, step: Step, into: &mut Deps) {
        self.visit(&mut |dep| {
            into.push(Dep { fieldwise: false, nameable: false, ..dep.through(step, None).mixed() });
        });
    }

    pub fn add_to(&self, into: &mut Deps) {
        self.add_as(Step::IDENTITY, into);
    }

    pub fn all_deps(&self) -> Deps {
        self.deps_as(Step::IDENTITY)
    }

    /// A value of this type that depends on all of this one, and has none of its fields.
    pub fn opaque(&self, ty: Type) -> Self {
        Self::new(self.all_deps(), ty)
    }

    pub fn deps_as(&self, step: Step) -> Deps {
        let mut deps = Deps::new();
        self.add_as(step, &mut deps);
        deps
    }

    /// A number that grows whenever the value gains a dependency or one gets stronger.
    pub fn progress(&self) -> usize {
        let mut progress = self.weight();
        self.visit(&mut |dep| {
            progress += 6 + dep.step.subtype as usize - dep.certainty as usize - dep.mask as usize;
        });
        progress
    }

    /// One element, if this is an array.
    pub fn element(self) -> Self {
        let ty = self.ty.element();
        self.with_type(ty)
    }

    pub fn into_array(self) -> Self {
        let ty = self.ty.clone().array_of();
        self.with_type(ty)
    }
}
