//! Runs the real binary.

#![cfg(test)]

mod bad_input;
mod dbt;
mod demo;
mod query;
mod several_projects;
mod sql_projects;
mod workspace;
