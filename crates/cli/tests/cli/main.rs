//! Runs the real binary.

#![cfg(test)]

mod bad_input;
mod change;
mod dbt;
mod demo;
mod history;
mod log_counting;
mod log_files;
mod log_layouts;
mod logs;
mod looker;
mod query;
mod reingest;
mod search;
mod serve;
mod several_projects;
mod sql_projects;
mod stale;
mod stale_report;
mod usage;
mod workspace;
