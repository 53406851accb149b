#![cfg(test)]

mod errors;
mod excerpts;
mod formats;
mod history;
mod paging;
mod shop;
