//! A node's columns and their fields, while they can still grow.

use lineage_core::{ArcStr, ThinVec};
use rustc_hash::FxHashMap;

use crate::{Name, OutputColumn, Type, Use};

pub struct TreeColumn {
    pub name: Name,
    pub ty: Type,
    /// The type as a catalog writes it.
    pub declared_type: Option<ArcStr>,
    pub inferred: bool,
    pub uses: Vec<Use>,
    pub fields: ThinVec<usize>,
    /// An earlier sibling whose name has the same hash, as when they differ only in case.
    namesake: Option<u32>,
}

#[derive(Default)]
pub struct ColumnTree {
    pub columns: Vec<TreeColumn>,
    pub top: Vec<usize>,
    /// The last column of each parent with each hash.
    by_hash: FxHashMap<u64, u32>,
}

fn key(parent: Option<usize>, name: &Name) -> u64 {
    parent.map_or(0, |it| it as u64 + 1) << 32 | u64::from(name.caseless_hash())
}

impl ColumnTree {
    pub fn reserve(&mut self, columns: usize) {
        self.columns.reserve_exact(columns);
        self.top.reserve_exact(columns);
        self.by_hash.reserve(columns);
    }

    /// Adds a column with the fields that its type has.
    pub fn add(&mut self, parent: Option<usize>, name: Name, ty: Type) -> usize {
        let position = self.columns.len();
        let namesake = self.by_hash.insert(key(parent, &name), position as u32);
        let (uses, fields) = Default::default();
        self.columns.push(TreeColumn {
            name,
            ty: ty.clone(),
            declared_type: None,
            inferred: false,
            uses,
            fields,
            namesake,
        });
        match parent {
            Some(parent) => self.columns[parent].fields.push(position),
            None => self.top.push(position),
        }
        for (number, field) in ty.fields().unwrap_or_default().iter().enumerate() {
            self.add(Some(position), field.name.or_numbered(number), field.ty.clone());
        }
        position
    }

    /// Adds a top-level column whose type is not known.
    pub fn add_with_uses(&mut self, name: Name, uses: Vec<Use>) -> usize {
        let position = self.add(None, name, Type::Unknown);
        self.columns[position].uses = uses;
        position
    }

    /// Gives a column the uses of an output column, and those of its fields.
    pub fn attach(&mut self, position: usize, column: OutputColumn) {
        match &mut self.columns[position].uses {
            none if none.is_empty() => *none = column.uses,
            some => some.extend(column.uses),
        }
        for field in column.fields {
            let found = self.find(Some(position), &field.name);
            let own = found
                .unwrap_or_else(|| self.add(Some(position), field.name.clone(), field.ty.clone()));
            self.attach(own, field);
        }
    }

    pub fn add_inferred(&mut self, parent: Option<usize>, name: Name) -> usize {
        let position = self.add(parent, name, Type::Unknown);
        self.columns[position].inferred = true;
        position
    }

    /// The one that is spelled like this, or else any that differs only in case.
    pub fn find(&self, parent: Option<usize>, name: &Name) -> Option<usize> {
        let last = *self.by_hash.get(&key(parent, name))?;
        let earlier = std::iter::successors(Some(last), |&it| self.columns[it as usize].namesake);
        let mut positions = earlier.map(|it| it as usize);
        let exact = positions.clone().find(|&it| self.columns[it].name.as_str() == name.as_str());
        exact.or_else(|| positions.find(|&it| self.columns[it].name == *name))
    }

    /// A column's name, or else a field's dotted path.
    pub fn called(&self, name: &str) -> Option<usize> {
        self.find(None, &Name::new(name)).or_else(|| {
            let path: Vec<Name> = name.split('.').map(Name::new).collect();
            self.follow(&path).filter(|&(_, is_end)| is_end).map(|(field, _)| field)
        })
    }

    /// The deepest column along a path, and whether that is the path's end.
    pub fn follow(&self, path: &[Name]) -> Option<(usize, bool)> {
        let mut column = self.find(None, path.first()?)?;
        for name in &path[1..] {
            match self.find(Some(column), name) {
                Some(field) => column = field,
                None => return Some((column, false)),
            }
        }
        Some((column, true))
    }

    /// Every column with its parent, each struct followed by its fields.
    pub fn in_order(&self) -> Vec<(usize, Option<usize>)> {
        let mut waiting: Vec<_> = self.top.iter().rev().map(|&column| (column, None)).collect();
        let mut ordered = Vec::with_capacity(self.columns.len());
        while let Some((column, parent)) = waiting.pop() {
            ordered.push((column, parent));
            waiting.extend(
                self.columns[column].fields.iter().rev().map(|&field| (field, Some(column))),
            );
        }
        ordered
    }
}
