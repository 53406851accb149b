//! Files as they are really saved, and files that are bad.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::json;

use crate::logs::*;
use crate::workspace::Workspace;

const CSV: &str =
    "time,user,sql\n2026-03-01T12:00:00Z,zoë,\"select a,\n b from s.orders where c = 'secret'\"\n";
const SQL: &str = "select a,\n b from s.orders where c = 'secret'";

fn parquet(columns: &[(&str, &str)]) -> Vec<u8> {
    let column = |&(name, value): &(&str, &str)| {
        (name.to_owned(), Arc::new(StringArray::from(vec![value])) as ArrayRef)
    };
    let batch = RecordBatch::try_from_iter(columns.iter().map(column)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_of_saving_a_log_is_the_same_one_job() {
    let record = json!({"time": NOON, "user": "zoë", "sql": SQL});
    let files: [Vec<u8>; 13] = [
        CSV.replace('\n', "\r").into(),
        CSV.into(),
        gzip(CSV),
        format!("\u{feff}{}", CSV.replace('\n', "\r\n")).into(),
        format!("\u{feff}{CSV}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("{CSV}2026-02-25T00:00:00Z,ann,select '#'\n")
            .bytes()
            .map(|it| if it == b'#' { 0xe9 } else { it })
            .collect(),
        format!("USER;Time;SQL\n\nzoë;25.02.2026 00:00;select 1\nzoë;1772366400;\"{SQL}\"\n;;\n")
            .into(),
        format!("Query Text\tStart Time\tuser_name\n\"{SQL}\"\t2026-03-01 13:00:00 +0100\tzoë")
            .into(),
        record.to_string().into(),
        gzip(&format!("{record}\n\n{record}\n")),
        format!("{:#}", json!([record, record])).into(),
        format!("{record:#}\n{record:#}").into(),
        parquet(&[("TIME", NOON), ("USER", "zoë"), ("SQL", SQL)]),
    ];
    let together = Workspace::of(&shop());
    for (number, content) in files.iter().enumerate() {
        let alone = Workspace::of(&shop());
        assert_eq!(alone.write("log", content).succeed("ingest log").err, "");
        assert_eq!(alone.reads(), "orders.a=1 orders.b=1 orders.c=1", "file {number}");
        together.write(&format!("some logs/{number}"), content);
    }
    together.succeed("ingest some*/");
    assert_eq!(together.reads(), "orders.a=1 orders.b=1 orders.c=1");
}

#[test]
fn no_literal_is_stored() {
    let workspace = Workspace::of(&shop());
    let queries = [
        SQL,
        "selec 'secret' from s.orders -- secret",
        "execute immediate concat('select 1 from ', 'secret.secret')",
    ];
    let cut = with(
        job("cut", NOON, "select a from s.orders where b = 'secret"),
        "jobConfig.queryConfig.queryTruncated",
        true.into(),
    );
    workspace.log(&[queries.map(|sql| job(sql, NOON, sql)).to_vec(), vec![cut]].concat());
    let mut rows = String::new();
    for file in fs::read_dir(workspace.path(".lineage/data")).unwrap() {
        let reader = SerializedFileReader::new(File::open(file.unwrap().path()).unwrap()).unwrap();
        rows.extend(reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()));
    }
    assert!(rows.contains("db.s.orders") && rows.contains("ann") && !rows.contains("secret"));
}

#[test]
fn a_bad_file_is_refused_by_name_and_nothing_is_published() {
    let whole = parquet(&[("time", NOON), ("user", "ann"), ("sql", SQL)]);
    let (entry, zipped) = (job("1", NOON, SQL).to_string(), gzip(&CSV.repeat(3)));
    let cases: [(&str, Vec<u8>, &str); 9] = [
        ("cut.parquet", whole[..whole.len() / 2].into(), "is corrupt"),
        ("empty.parquet", vec![], "it is empty"),
        ("cut.csv.gz", zipped[..zipped.len() - 12].into(), "is corrupt"),
        ("cut.json", format!("[{entry}, {}", &entry[..40]).into(), "breaks off at line 1"),
        ("open.csv", CSV.trim_end_matches(['"', '\n']).into(), "never closed"),
        ("unload.parquet", parquet(&[("_COL_0", "1"), ("_COL_1", "2")]), "HEADER = TRUE"),
        (
            "unload.csv",
            "01b2c3d4-0000-1111-0000-222233334444,2026-03-01,ANN\n".into(),
            "HEADER = TRUE",
        ),
        (
            "times.csv",
            "time,user,sql\nsoon,a,select 1\n,a,select 1\n".into(),
            "line 2: its timestamp is not in a known format",
        ),
        ("noise.jsonl", "{oops\n{\"oops\n".into(), "no complete JSON record"),
    ];
    for (name, content, cause) in cases {
        let workspace = Workspace::of(&shop());
        workspace.write("logs/good.csv", CSV).write(&format!("logs/{name}"), content);
        let message = workspace.refuse("ingest logs");
        assert!(message.contains(name) && message.contains(cause), "{message}");
        assert!(workspace.refuse("usage").contains("no audit logs"));
    }
}

#[test]
fn damage_anywhere_in_parquet_is_an_answer_or_a_refusal() {
    let whole = parquet(&[("time", NOON), ("user", "ann"), ("sql", SQL)]);
    let workspace = Workspace::of(&shop());
    for at in (4..whole.len()).step_by(whole.len() / 40) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xff;
        let run = workspace.write("log.parquet", damaged).run("ingest log.parquet");
        assert!(
            run.code == 0 || (run.code == 2 && run.err.starts_with("error: ")),
            "{at}: {run:?}"
        );
    }
}

#[test]
fn a_file_of_no_known_layout_is_refused_alone_and_named_among_others() {
    let workspace = Workspace::of(&shop());
    workspace.write("logs/prices.csv", "item,price\ntea,2\n");
    assert!(workspace.refuse("ingest logs/prices.csv").contains("time, user and sql"));
    assert!(workspace.refuse("ingest logs").contains("prices.csv is not a kind of file"));
    assert!(workspace.refuse("ingest logs/*.json").contains("no file matches"));
    assert!(
        workspace
            .write("logs/q.csv", CSV)
            .succeed("ingest logs")
            .err
            .contains("skipped logs/prices.csv")
    );
}

#[test]
fn a_few_bad_rows_are_counted_and_sampled() {
    let good = "2026-03-01,ann,select a from s.orders\n".repeat(40);
    let workspace = Workspace::of(&shop());
    let run = workspace
        .write("q.csv", format!("time,user,sql\nnever,ann,select 'secret'\n{good}2026-03-01,ann\n"))
        .succeed("ingest q.csv");
    let expected = "warning: left out 2 bad rows of 42 in q.csv: line 2: its timestamp is not in a known \
                    format, such as 2026-03-01T09:30:00Z; line 43: it has 2 cells instead of 3.\n";
    assert_eq!((&*run.err, &*workspace.reads()), (expected, "orders.a=1"));
}

#[test]
fn a_file_with_no_reads_says_why() {
    let workspace = Workspace::of(&shop());
    let warning = |content: &str| workspace.write("log", content).succeed("ingest log").err;
    assert!(warning("time,user,sql\n").contains("it has no rows"));
    assert!(
        warning("time,user,sql\n2026-03-01,ann,select 1\n").contains("SQL that reads no table")
    );
    assert!(
        warning(&entry(NOON, "ann", "", json!({"tableCreation": {}})).to_string())
            .contains("data_access")
    );
}

#[test]
fn a_generic_log_needs_a_dialect_and_a_seed_is_no_log() {
    let workspace = Workspace::new();
    assert!(workspace.write("q.csv", CSV).refuse("ingest q.csv").contains("--dialect"));
    shop().write(&workspace, "shop/target");
    workspace.write("shop/dbt_project.yml", "name: shop").write("shop/seeds/query_log.csv", CSV);
    assert_eq!(workspace.json("ingest shop")["logs"], json!(null));
    assert_eq!(
        workspace.write("shop/query_logs/q.csv", CSV).json("ingest shop")["logs"]["new_jobs"],
        1
    );
}
