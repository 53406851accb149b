//! Dashboards, Looks and query history.
//!
//! `api` and `dashboard_file` each read one file into the `stored` form, and `combine` joins what
//! lies in several.

pub mod api;
pub mod combine;
pub mod dashboard_file;
pub mod history;
pub mod mentions;
mod query;
pub mod stored;
