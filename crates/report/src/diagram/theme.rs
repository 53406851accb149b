//! The colours and lines that every kind of diagram shares.

use lineage_core::Role;

pub(crate) const FONT: &str = "Helvetica,Arial,sans-serif";
pub(crate) const INK: &str = "#0f172a";
pub(crate) const FAINT_INK: &str = "#64748b";
pub(crate) const OUTLINE: &str = "#64748b";
pub(crate) const BOX_FILL: &str = "#f8fafc";
pub(crate) const BOX_OUTLINE: &str = "#cbd5e1";

/// A name and a fill for each distance from the start. The last serves for all beyond it.
pub(crate) const DISTANCES: [(&str, &str); 6] = [
    ("start", "#fcd34d"),
    ("1", "#d9f99d"),
    ("2", "#99f6e4"),
    ("3", "#bae6fd"),
    ("4", "#c7d2fe"),
    ("5+", "#f5d0fe"),
];

/// A position in [`DISTANCES`].
pub(crate) fn shade(distance: u32) -> usize {
    (distance as usize).min(DISTANCES.len() - 1)
}

/// Lines differ in more than colour, so that they can be told apart in grey.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub name: &'static str,
    pub colour: &'static str,
    pub width: f64,
    /// The lengths of a dash and of the gap after it.
    pub dashes: Option<(u32, u32)>,
}

impl Line {
    pub fn of(role: Option<Role>) -> Self {
        let (colour, width, dashes) = match role {
            Some(Role::Direct) => ("#334155", 1.4, None),
            Some(Role::Indirect) => ("#2563eb", 1.2, Some((5, 3))),
            Some(Role::Auxiliary) => ("#d97706", 2.0, Some((2, 4))),
            Some(Role::Mentioned) => ("#94a3b8", 0.8, None),
            None => ("#dc2626", 2.0, Some((5, 3))),
        };
        Self { name: role.map_or("unknown", Role::as_str), colour, width, dashes }
    }
}
