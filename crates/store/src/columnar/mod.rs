//! Rows to Parquet bytes and back. What the rows mean is the business of [`crate::tables`].

mod read;
mod write;

use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

pub(crate) use read::Batch;
pub(crate) use write::BatchBuilder;

pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(crate) trait Table {
    const NAME: &'static str;
    /// Bounds the memory that a batch takes, and keeps its text within Arrow's 32-bit offsets.
    const ROWS_PER_GROUP: usize = 1 << 16;

    type Row: Sync;

    fn compression() -> Compression {
        Compression::SNAPPY
    }

    fn encode(batch: &mut BatchBuilder<'_, Self::Row>) -> Result<(), Fault>;

    fn decode(batch: &Batch, rows: &mut Vec<Self::Row>) -> Result<(), Fault>;
}

/// The same rows of the same part always give the same bytes, and no two parts share a file.
pub(crate) fn encode<T: Table>(rows: &[T::Row], part: Option<&str>) -> Result<Vec<u8>, Fault> {
    let batch_of = |rows, first_row| {
        let mut builder = BatchBuilder::new(rows, first_row);
        T::encode(&mut builder)?;
        builder.finish()
    };
    let schema = batch_of(&[], 0)?.schema();
    let mut properties = WriterProperties::builder()
        .set_compression(T::compression())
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
            DataType::UInt32 => {
                properties.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED)
            }
            DataType::Dictionary(..) => properties.set_column_dictionary_enabled(column, true),
            _ => properties,
        };
    }
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties.build()))?;
    for (group, rows) in rows.chunks(T::ROWS_PER_GROUP).enumerate() {
        writer.write(&batch_of(rows, group * T::ROWS_PER_GROUP)?)?;
        writer.flush()?;
    }
    Ok(writer.into_inner()?)
}

pub(crate) fn decode<T: Table>(content: Vec<u8>) -> Result<Vec<T::Row>, Fault> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(content))?;
    let mut rows = Vec::new();
    rows.try_reserve_exact(builder.metadata().file_metadata().num_rows().try_into()?)?;
    for batch in builder.with_batch_size(T::ROWS_PER_GROUP).build()? {
        T::decode(&Batch::new(batch?), &mut rows)?;
    }
    Ok(rows)
}
