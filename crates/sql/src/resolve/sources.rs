//! Numbers for the table columns and fields that a script touches.

use rustc_hash::FxHashMap;

use crate::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SourceId(u32);

enum Kind {
    /// Which rows the table has, whatever is in them.
    Rows,
    /// All its columns.
    Table,
    /// A column of a table, or a field of a struct.
    Member { parent: SourceId, name: Name },
    /// A key inside a column's value, or inside another key's.
    Key { parent: SourceId, name: Box<str> },
}

struct Source {
    table: usize,
    kind: Kind,
    /// The SQL has named it where it could mean nothing else.
    proven: bool,
}

#[derive(Default)]
pub(super) struct Sources {
    list: Vec<Source>,
    /// By parent and the name's hash. Names that collide take the next free hash.
    members: FxHashMap<(SourceId, u32), SourceId>,
    keys: FxHashMap<(SourceId, Box<str>), SourceId>,
}

impl Sources {
    /// The sources for a table's rows and for all its columns.
    pub fn add_table(&mut self, table: usize) -> (SourceId, SourceId) {
        (self.push(table, Kind::Rows), self.push(table, Kind::Table))
    }

    pub fn reserve(&mut self, members: usize) {
        self.list.reserve(members);
        self.members.reserve(members);
    }

    fn push(&mut self, table: usize, kind: Kind) -> SourceId {
        self.list.push(Source { table, kind, proven: false });
        SourceId(self.list.len() as u32 - 1)
    }

    fn get(&self, id: SourceId) -> &Source {
        &self.list[id.0 as usize]
    }

    /// The member of this name, or else the hash under which to keep it.
    fn find(&self, parent: SourceId, name: &Name, case_matters: bool) -> Result<SourceId, u32> {
        let mut hash = name.caseless_hash();
        while let Some(&id) = self.members.get(&(parent, hash)) {
            if self.name(id).is_some_and(|other| other.matches(name, case_matters)) {
                return Ok(id);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }

    pub fn member(&mut self, parent: SourceId, name: &Name, case_matters: bool) -> SourceId {
        self.find(parent, name, case_matters).unwrap_or_else(|hash| {
            let id = self.push(self.table(parent), Kind::Member { parent, name: name.clone() });
            self.members.insert((parent, hash), id);
            id
        })
    }

    pub fn key(&mut self, parent: SourceId, name: &str) -> SourceId {
        let next = SourceId(self.list.len() as u32);
        let id = *self.keys.entry((parent, name.into())).or_insert(next);
        if id == next {
            self.push(self.table(parent), Kind::Key { parent, name: name.into() });
        }
        id
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The column or field that a key is inside. Anything else is its own.
    pub fn holder(&self, id: SourceId) -> SourceId {
        self.outwards(id).find(|&it| !matches!(self.get(it).kind, Kind::Key { .. })).unwrap_or(id)
    }

    /// It is empty for anything but a key.
    pub fn dotted_key(&self, id: SourceId) -> String {
        let name =
            |it| if let Kind::Key { name, .. } = &self.get(it).kind { Some(&**name) } else { None };
        let mut names = Vec::from_iter(self.outwards(id).map_while(name));
        names.reverse();
        names.join(".")
    }

    pub fn prove(&mut self, id: SourceId) {
        self.list[id.0 as usize].proven = true;
    }

    pub fn is_proven(&self, id: SourceId) -> bool {
        self.get(self.holder(id)).proven
    }

    pub fn has_proven(&self, parent: SourceId, name: &Name, case_matters: bool) -> bool {
        self.find(parent, name, case_matters).is_ok_and(|id| self.get(id).proven)
    }

    pub fn table(&self, id: SourceId) -> usize {
        self.get(id).table
    }

    pub fn is_rows(&self, id: SourceId) -> bool {
        matches!(self.get(id).kind, Kind::Rows)
    }

    pub fn is_table(&self, id: SourceId) -> bool {
        matches!(self.get(id).kind, Kind::Table)
    }

    fn name(&self, id: SourceId) -> Option<&Name> {
        if let Kind::Member { name, .. } = &self.get(id).kind { Some(name) } else { None }
    }

    /// The source, then the struct that it is in, and so on up to the table.
    pub fn outwards(&self, id: SourceId) -> impl Iterator<Item = SourceId> {
        std::iter::successors(Some(id), |&id| match self.get(id).kind {
            Kind::Member { parent, .. } | Kind::Key { parent, .. } => Some(parent),
            _ => None,
        })
    }

    pub fn path(&self, id: SourceId) -> Vec<Name> {
        // Every use keeps its path, and nearly all are one name long.
        let mut path = Vec::with_capacity(1);
        path.extend(self.outwards(id).filter_map(|id| self.name(id).cloned()));
        path.reverse();
        path
    }
}
