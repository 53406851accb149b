//! The view of an append-only table that shows each column's versions as one.

use lineage_core::DdlOptions;
use lineage_core::Dialect::*;

use super::engine::Engine;
use super::guard::none_in;
use super::needs::Column;
use super::sql_text::writable;
use super::{postgres, redshift};

pub(super) const SUFFIX: &str = "_current";

/// An earlier migration may have made the view, so it is replaced in a form that keeps its grants.
pub(super) fn statements(table: &Engine, view: &Engine, columns: &[Column]) -> Option<Vec<String>> {
    let (name, query) = (view.name(), query(table, columns)?);
    let anew = [format!("DROP VIEW IF EXISTS {name};"), format!("CREATE VIEW {name} AS {query}")];
    Some(match view.dialect {
        Postgres => [&[postgres::save(&[view.table])][..], &anew, &postgres::restore()].concat(),
        Redshift => {
            [redshift::require_known_grants(view, &DdlOptions::default()), anew.into()].concat()
        }
        Snowflake => vec![
            view.require(
                &[none_in(&format!("{} AND is_secure = 'YES'", view.rows_in("VIEWS")))],
                "is secure, and would not stay so. Replace it by hand.",
            ),
            format!("CREATE OR REPLACE VIEW {name} COPY GRANTS AS {query}"),
        ],
        Databricks => vec![
            format!("CREATE VIEW IF NOT EXISTS {name} AS {query}"),
            format!("ALTER VIEW {name} AS {query}"),
        ],
        _ => vec![format!("CREATE OR REPLACE VIEW {name} AS {query}")],
    })
}

/// Nothing, if the type of a column's newest version cannot be written.
fn query(table: &Engine, columns: &[Column]) -> Option<String> {
    // An old value that is none of the new type must not fail the whole view.
    let tolerant = match table.dialect {
        BigQuery => "SAFE_",
        DuckDb | Databricks => "TRY_",
        _ => "",
    };
    let superseded: Vec<&String> = columns.iter().flat_map(|it| &it.forebears).collect();
    let mut items = Vec::new();
    for column in columns {
        let Some(new) = column.new.as_ref().filter(|it| !superseded.contains(&&it.name)) else {
            continue;
        };
        let mut item = table.quote(&new.name);
        if let Some(shown) = &column.shown_as {
            let ty = writable(new.ty.as_deref()?, table.dialect)?;
            for name in column.forebears.iter().rev() {
                item += &format!(", {tolerant}{}", table.cast(&table.quote(name), &ty));
            }
            item = format!("COALESCE({item}) AS {}", table.quote(shown));
        }
        items.push(item);
    }
    Some(format!("SELECT\n  {}\nFROM {};", items.join(",\n  "), table.name()))
}
