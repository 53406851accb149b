//! A place in one of a project's files.

use lineage_core::{Excerpt, Node, Span, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub project: String,
    /// The path within the project's folder.
    pub file: String,
    /// Its text is empty where only the line's number is known.
    pub excerpt: Option<Excerpt>,
}

impl Location {
    pub fn from_file(project: &str, file: &str) -> Self {
        Self { project: project.into(), file: file.into(), excerpt: None }
    }

    /// The file that defines a node.
    pub fn of_node(node: &Node) -> Option<Self> {
        Some(Self::from_file(&node.project, &node.path_in_project(node.info.file.as_ref()?)))
    }

    pub fn at(self, text: &str, span: Span) -> Self {
        Self { excerpt: Some(text::excerpt(text, span)), ..self }
    }

    /// `text` may be empty.
    pub fn on_line(self, line: u32, text: &str) -> Self {
        let highlight = Span::default();
        Self { excerpt: Some(Excerpt { line, column: 1, text: text.into(), highlight }), ..self }
    }

    pub fn line(&self) -> Option<u32> {
        self.excerpt.as_ref().map(|it| it.line)
    }

    pub fn is_in_file_of(&self, other: &Self) -> bool {
        (&self.project, &self.file) == (&other.project, &other.file)
    }
}
