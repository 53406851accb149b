//! Parquet, a row group at a time, decoding only the columns that the layout uses.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Once};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType,
};
use arrow_array::{Array, ArrayRef, RecordBatch, StringViewArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use serde_json::Value;

use super::chunk::{Chunk, Visit, has_ending};
use super::expansion;
use crate::AuditError;
use crate::cell::{Cell, letters};
use crate::layout::{self, Layout};
use crate::row::{Field, Headings, Place, Places, Row};

const ROWS_PER_BATCH: usize = 1024;

pub(super) fn is_parquet(path: &Path) -> Result<bool, AuditError> {
    let mut magic = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic));
    read.map_err(AuditError::reading(path))?;
    match magic == b"PAR1" {
        false if has_ending(path, &["parquet"]) => {
            let cause = match magic[..] {
                [] => "it is empty",
                [0x1f, 0x8b, ..] => "it is gzipped, and Parquet must be unpacked to be read",
                _ => "it does not start with a Parquet header",
            };
            Err(AuditError::corrupt(path, cause))
        }
        is_parquet => Ok(is_parquet),
    }
}

pub(super) fn recognise(path: &Path) -> Result<Option<&'static Layout>, AuditError> {
    let metadata = load(path)?;
    let columns = columns(metadata.schema().fields());
    let is_numbered = |column: &Column| {
        let name: Vec<u8> = letters(&column.name).filter(|byte| !byte.is_ascii_digit()).collect();
        column.path.len() > 1 || matches!(&name[..], b"col" | b"c")
    };
    match layout::recognise(&headings(&columns)) {
        None if columns.len() > 1 && columns.iter().all(is_numbered) => {
            Err(AuditError::Headerless { path: path.into() })
        }
        layout => Ok(layout),
    }
}

fn load(path: &Path) -> Result<ArrowReaderMetadata, AuditError> {
    let file = File::open(path).map_err(AuditError::reading(path))?;
    // Without the writer's hints, text is always plain UTF-8.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    guarded(path, || ArrowReaderMetadata::load(&file, options))
}

/// The decoder panics on some damage, which is the file's fault and not a crash.
pub fn guarded<T, E: std::fmt::Display>(
    path: &Path,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, AuditError> {
    thread_local!(static IS_DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_DECODING.get() {
                report(info)
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    match outcome {
        Ok(Err(cause))
            if cause.to_string().contains("Disabled feature")
                || cause.to_string().contains("LZO") =>
        {
            Err(AuditError::Codec { path: path.into() })
        }
        Ok(decoded) => decoded.map_err(|cause| AuditError::corrupt(path, cause)),
        Err(_) => Err(AuditError::corrupt(path, "its Parquet cannot be decoded")),
    }
}

/// A top-level column or a member of a struct.
struct Column {
    name: String,
    path: Vec<String>,
    is_text: bool,
    /// Its positions among the file's leaf columns.
    leaves: std::ops::Range<usize>,
}

fn columns(fields: &Fields) -> Vec<Column> {
    let mut columns = Vec::new();
    add_columns(fields, &[], 0, &mut columns);
    columns
}

fn add_columns(fields: &Fields, outer: &[String], mut leaf: usize, columns: &mut Vec<Column>) {
    for field in fields {
        let path = [outer, std::slice::from_ref(field.name())].concat();
        let leaves = leaf..leaf + count_leaves(field.data_type());
        if let DataType::Struct(members) = field.data_type() {
            add_columns(members, &path, leaf, columns);
        }
        leaf = leaves.end;
        let is_text =
            matches!(field.data_type(), DataType::Utf8 | DataType::Binary | DataType::Map(..));
        columns.push(Column { name: path.join("."), path, is_text, leaves });
    }
}

fn count_leaves(ty: &DataType) -> usize {
    match ty {
        DataType::Struct(members) => members.iter().map(|it| count_leaves(it.data_type())).sum(),
        DataType::List(item) | DataType::Map(item, _) => count_leaves(item.data_type()),
        _ => 1,
    }
}

fn headings(columns: &[Column]) -> Headings {
    Headings::new(columns.iter().map(|column| (&column.name, column.is_text)))
}

/// A view leaves each text in the page that it was unpacked to.
fn as_views(fields: &Fields) -> Fields {
    let view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 => field.as_ref().clone().with_data_type(DataType::Utf8View),
        DataType::Struct(members) => {
            field.as_ref().clone().with_data_type(DataType::Struct(as_views(members)))
        }
        _ => field.as_ref().clone(),
    };
    fields.iter().map(view).collect()
}

struct Plan {
    metadata: ArrowReaderMetadata,
    columns: Vec<Column>,
    places: Places,
}

pub(super) struct RowGroup {
    plan: Arc<Plan>,
    number: usize,
    rows_before: u64,
}

pub(super) fn chunks(
    path: &Path,
    layout: &Layout,
) -> Result<impl Iterator<Item = RowGroup>, AuditError> {
    let metadata = load(path)?;
    let columns = columns(metadata.schema().fields());
    let places = Places::new(layout.fields, &headings(&columns));
    for stored in metadata.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        let (packed, unpacked) =
            (stored.compressed_size() as u64, stored.uncompressed_size() as u64);
        expansion::check(packed, unpacked).map_err(AuditError::reading(path))?;
    }
    let viewed = Schema::new(as_views(metadata.schema().fields()));
    let options = ArrowReaderOptions::new().with_schema(viewed.into());
    let metadata =
        guarded(path, || ArrowReaderMetadata::try_new(metadata.metadata().clone(), options))?;
    let plan = Arc::new(Plan { metadata, columns, places });
    let mut rows = 0_u64;
    Ok((0..plan.metadata.metadata().num_row_groups()).map(move |number| {
        let rows_before = rows;
        rows = rows.wrapping_add(plan.metadata.metadata().row_group(number).num_rows() as u64);
        RowGroup { plan: Arc::clone(&plan), number, rows_before }
    }))
}

impl Chunk for RowGroup {
    fn visit(self, path: &Path, _: &Layout, visit: &mut Visit) -> Result<(), AuditError> {
        let Plan { metadata, columns, places } = &*self.plan;
        let file = File::open(path).map_err(AuditError::reading(path))?;
        let mut batches = guarded(path, || {
            let leaves = places.columns().flat_map(|column| columns[column].leaves.clone());
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
                .with_projection(ProjectionMask::leaves(metadata.parquet_schema(), leaves))
                .with_row_groups(vec![self.number])
                .with_batch_size(ROWS_PER_BATCH)
                .build()
        })?;
        let mut number = self.rows_before;
        while let Some(batch) = guarded(path, || batches.next().transpose())? {
            let mut arrays = vec![Values::Absent; columns.len()];
            places.columns().for_each(|column| {
                arrays[column] = Values::of(array_at(&batch, &columns[column].path))
            });
            for row in 0..batch.num_rows() {
                number = number.wrapping_add(1);
                visit("row", number, Ok(&ArrowRow { arrays: &arrays, places, row }));
            }
        }
        Ok(())
    }
}

fn array_at<'a>(batch: &'a RecordBatch, path: &[String]) -> Option<&'a ArrayRef> {
    let (top, members) = path.split_first()?;
    members.iter().try_fold(batch.column_by_name(top)?, |array, name| {
        array.as_struct_opt()?.column_by_name(name)
    })
}

/// A column of one batch. Text is told apart once, and not for each row.
#[derive(Clone, Copy)]
enum Values<'a> {
    Absent,
    Texts(&'a StringViewArray),
    Other(&'a ArrayRef),
}

impl<'a> Values<'a> {
    fn of(array: Option<&'a ArrayRef>) -> Self {
        array
            .map_or(Self::Absent, |it| it.as_string_view_opt().map_or(Self::Other(it), Self::Texts))
    }
}

struct ArrowRow<'a> {
    arrays: &'a [Values<'a>],
    places: &'a Places,
    row: usize,
}

impl Row for ArrowRow<'_> {
    fn text(&self, field: Field) -> Cow<'_, str> {
        match self.places.of(field) {
            [] => "".into(),
            [Place { column, within }]
                if let ([], Values::Texts(texts)) = (&within[..], self.arrays[*column])
                    && texts.is_valid(self.row) =>
            {
                Cell::Text(texts.value(self.row).into()).text()
            }
            _ => self.cell(field).text(),
        }
    }

    fn cell(&self, field: Field) -> Cell<'_> {
        self.places.cell(field, |column| match self.arrays[column] {
            Values::Texts(texts) if texts.is_valid(self.row) => {
                Cell::Text(texts.value(self.row).into())
            }
            Values::Other(array) => cell(array, self.row),
            _ => Cell::Null,
        })
    }
}

fn cell(array: &dyn Array, row: usize) -> Cell<'_> {
    let nested = |value| Cell::Json(Cow::Owned(value));
    let json = |array: &dyn Array, row| match cell(array, row) {
        Cell::Null => Value::Null,
        Cell::Json(value) => value.into_owned(),
        other => other.raw_text().into(),
    };
    match array.data_type() {
        _ if array.is_null(row) => Cell::Null,
        DataType::Null => Cell::Null,
        DataType::Utf8 => Cell::Text(array.as_string::<i32>().value(row).into()),
        DataType::Utf8View => Cell::Text(array.as_string_view().value(row).into()),
        DataType::Binary => {
            Cell::Text(String::from_utf8_lossy(array.as_binary::<i32>().value(row)))
        }
        DataType::Timestamp(unit, _) => Cell::Time(match unit {
            TimeUnit::Second => {
                array.as_primitive::<TimestampSecondType>().value(row).saturating_mul(1_000_000)
            }
            TimeUnit::Millisecond => {
                array.as_primitive::<TimestampMillisecondType>().value(row).saturating_mul(1_000)
            }
            TimeUnit::Microsecond => array.as_primitive::<TimestampMicrosecondType>().value(row),
            TimeUnit::Nanosecond => {
                array.as_primitive::<TimestampNanosecondType>().value(row) / 1_000
            }
        }),
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            nested(
                members.map(|(field, member)| (field.name().clone(), json(member, row))).collect(),
            )
        }
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            nested((0..items.len()).map(|item| json(&items, item)).collect())
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let [keys, values] = entries.columns() else { return Cell::Null };
            let entry = |at| (cell(keys, at).text().into_owned(), json(values, at));
            nested((0..entries.len()).map(entry).collect())
        }
        _ => array_value_to_string(array, row).map_or(Cell::Null, |text| Cell::Text(text.into())),
    }
}
