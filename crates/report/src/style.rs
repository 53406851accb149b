//! The colours of terminal output. None carries a meaning that the words do not.

use std::fmt;

use anstyle::{AnsiColor, Style};
use lineage_core::{Effect, Role, Status};

use crate::printable;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// An absent role is an unknown one.
pub fn of_role(role: Option<Role>) -> Style {
    match role {
        Some(Role::Direct) => GOOD,
        Some(Role::Indirect) => AnsiColor::Cyan.on_default(),
        Some(Role::Auxiliary) => CAUTION,
        Some(Role::Mentioned) => AnsiColor::Magenta.on_default(),
        None => BAD,
    }
}

pub fn of_effect(effect: Effect) -> Style {
    match effect {
        Effect::Breaks => BAD.bold(),
        Effect::Reshaped => AnsiColor::Magenta.on_default(),
        Effect::Values | Effect::Rows => AnsiColor::Cyan.on_default(),
        Effect::Blocked => CAUTION,
        Effect::Unknown => BAD,
    }
}

pub fn of_status(status: Status) -> Style {
    match status {
        Status::Resolved => GOOD,
        Status::Partial => CAUTION,
        Status::Opaque => BAD,
    }
}

/// Any text in a style, made safe for a terminal.
pub fn paint(style: Style, text: impl AsRef<str>) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{style}{}{style:#}", printable(text.as_ref())))
}
