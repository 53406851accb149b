//! Rows to Parquet bytes and back. What the rows mean is the business of [`crate::tables`].

mod picked;
mod read;
mod write;

use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

pub(crate) use picked::Keyed;
pub(crate) use read::Batch;
pub(crate) use write::BatchBuilder;

pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(crate) const QUICK: Compression = Compression::SNAPPY;

pub(crate) trait Table {
    const NAME: &'static str;
    /// Bounds the memory that a batch takes, and keeps its text within Arrow's 32-bit offsets.
    const ROWS_PER_GROUP: usize = 1 << 16;

    type Row: Sync;

    fn compression() -> Compression {
        QUICK
    }

    fn encode(batch: &mut BatchBuilder<'_, Self::Row>) -> Result<(), Fault>;

    fn decode(batch: &Batch, rows: &mut Vec<Self::Row>) -> Result<(), Fault>;
}

/// The same rows of the same part always give the same bytes, and no two parts share a file.
pub(crate) fn encode<T: Table>(rows: &[T::Row], part: Option<&str>) -> Result<Vec<u8>, Fault> {
    encode_with(rows, part, T::ROWS_PER_GROUP, T::compression(), T::encode)
}

pub(crate) fn encode_with<Row>(
    rows: &[Row],
    part: Option<&str>,
    rows_per_group: usize,
    compression: Compression,
    add_columns: impl Fn(&mut BatchBuilder<'_, Row>) -> Result<(), Fault>,
) -> Result<Vec<u8>, Fault> {
    let batch_of = |rows, first_row| {
        let mut builder = BatchBuilder::new(rows, first_row);
        add_columns(&mut builder)?;
        builder.finish()
    };
    let schema = batch_of(&[], 0)?.schema();
    let mut properties = WriterProperties::builder()
        .set_compression(compression)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_enabled(false)
        // A dictionary that overflowed would be abandoned, and its repeats no longer shared.
        .set_dictionary_page_size_limit(1 << 30)
        .set_key_value_metadata(
            part.map(|part| vec![KeyValue::new("part".into(), part.to_owned())]),
        );
    for field in schema.fields() {
        let column = field.name().as_str().into();
        properties = match field.data_type() {
            DataType::UInt32 | DataType::UInt64 => {
                properties.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED)
            }
            DataType::Dictionary(..) => properties.set_column_dictionary_enabled(column, true),
            _ => properties,
        };
    }
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties.build()))?;
    for (group, rows) in rows.chunks(rows_per_group).enumerate() {
        writer.write(&batch_of(rows, group * rows_per_group)?)?;
        writer.flush()?;
    }
    Ok(writer.into_inner()?)
}

pub(crate) fn decode<T: Table>(content: Vec<u8>) -> Result<Vec<T::Row>, Fault> {
    let mut rows = Vec::new();
    each_batch(content, T::ROWS_PER_GROUP, |batch, all_rows| {
        rows.try_reserve_exact(all_rows.saturating_sub(rows.len()))?;
        T::decode(batch, &mut rows)
    })?;
    Ok(rows)
}

/// `read` is also told how many rows the whole file has.
pub(crate) fn each_batch(
    content: Vec<u8>,
    rows_per_group: usize,
    mut read: impl FnMut(&Batch, usize) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(content))?;
    let all_rows = builder.metadata().file_metadata().num_rows().try_into()?;
    for batch in builder.with_batch_size(rows_per_group).build()? {
        read(&Batch::new(batch?), all_rows)?;
    }
    Ok(())
}
