//! Runs the real binary.

#![cfg(test)]

mod bad_input;
mod bi;
mod change;
mod compatibility;
mod cost;
mod dbt;
mod dbt_needs;
mod definition_exports;
mod demo;
mod evidence;
mod help;
mod history;
mod hostile_text;
mod indexes;
mod log_counting;
mod log_files;
mod log_layouts;
mod logs;
mod looker;
mod procedures;
mod query;
mod reingest;
mod routines;
mod saved_files;
mod search;
mod serve;
mod several_projects;
mod show;
mod sql_projects;
mod stale;
mod stale_day_one;
mod stale_report;
mod tags;
mod usage;
mod workspace;
