//! What a picture holds, whoever draws it.

use std::collections::BTreeSet;

use lineage_core::Role;

use super::theme;

pub(super) const LONGEST_LABEL: usize = 128;
pub(super) const LONGEST_TOOLTIP: usize = 300;

/// All its text is printable and short, but not yet escaped for any format.
pub(crate) struct Diagram {
    /// Whether shapes sit inside boxes. If not, each box has one shape, which stands for it.
    pub of_columns: bool,
    pub boxes: Vec<ModelBox>,
    pub shapes: Vec<Shape>,
    pub arrows: Vec<Arrow>,
    /// Says why, when there are no arrows.
    pub caption: Vec<String>,
    pub palette: &'static theme::Palette,
}

pub(crate) struct ModelBox {
    pub title: String,
    /// It is empty for a resolved model.
    pub subtitle: String,
    pub frame: theme::Frame,
    /// Positions in [`Diagram::shapes`].
    pub shapes: std::ops::Range<usize>,
}

pub(crate) struct Shape {
    pub label: String,
    pub tooltip: String,
    /// A position in the palette.
    pub shade: usize,
    pub is_column: bool,
    /// A position in [`Diagram::boxes`].
    pub holder: usize,
}

pub(crate) struct Arrow {
    pub from: usize,
    pub to: usize,
    pub role: Option<Role>,
    pub uncertain: bool,
    pub tooltip: String,
}

impl Diagram {
    /// The roles that the legend explains, strongest first and unknown last.
    pub fn roles(&self) -> Vec<Option<Role>> {
        let roles = self.arrows.iter().map(|arrow| (arrow.role.is_none(), arrow.role));
        roles.collect::<BTreeSet<_>>().into_iter().map(|(_, role)| role).collect()
    }

    /// The names and fills that the legend explains. It explains none if every shape is a start.
    pub fn shades(&self) -> Vec<(&'static str, &'static str)> {
        let shades: BTreeSet<usize> = self.shapes.iter().map(|shape| shape.shade).collect();
        let has_others = shades.last() > Some(&0);
        shades.into_iter().filter(|_| has_others).map(|shade| self.palette.shades[shade]).collect()
    }

    pub fn fill(&self, shape: usize) -> &'static str {
        self.palette.shades[self.shapes[shape].shade].1
    }

    pub fn has_uncertain_arrow(&self) -> bool {
        self.arrows.iter().any(|arrow| arrow.uncertain)
    }
}
