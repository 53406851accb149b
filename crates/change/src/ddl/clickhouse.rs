//! ClickHouse, for which there is no migration or rollback script.

use lineage_core::Dialect;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{Syntax, doubling_quotes};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: None,
    rollback: None,
    has_partitions: true,
    title: "ClickHouse",
    types: "aggregatefunction array bfloat16 bigint bool boolean char date date32 datetime datetime64 \
        decimal decimal32 decimal64 decimal128 decimal256 double dynamic enum enum8 enum16 fixedstring \
        float float32 float64 int int8 int16 int32 int64 int128 int256 integer ipv4 ipv6 json \
        linestring lowcardinality map multipolygon nested nullable numeric point polygon real ring \
        simpleaggregatefunction smallint string text time time64 timestamp tinyint tuple uint8 uint16 \
        uint32 uint64 uint128 uint256 uuid varchar variant",
    strictness: Strictness::Comparisons,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Except,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::ClickHouse,
    escape: |it| doubling_quotes(&it.replace('\\', r"\\")),
    create_schema: |it| format!("CREATE DATABASE IF NOT EXISTS {};", it.name()),
    assert: |condition, message| format!("SELECT throwIf(NOT ({condition}), {message});"),
    raise: None,
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: false,
};
