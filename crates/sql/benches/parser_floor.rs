//! The seconds that `sqlparser` alone takes, on one core, over BigQuery SQL on standard input.
//! Zero bytes divide the queries.

use std::hint::black_box;
use std::io;
use std::time::Instant;

use sqlparser::dialect::BigQueryDialect;
use sqlparser::parser::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> io::Result<()> {
    let queries = io::read_to_string(io::stdin())?;
    let start = Instant::now();
    let is_parsed = |sql: &&str| black_box(Parser::parse_sql(&BigQueryDialect, sql)).is_ok();
    let parsed = queries.split('\0').filter(is_parsed).count();
    println!("{:.3} seconds for {parsed} queries", start.elapsed().as_secs_f64());
    Ok(())
}
