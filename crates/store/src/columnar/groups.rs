//! Row groups that are encoded side by side, or taken from an earlier file, and joined into one.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::error::DecodeError;

/// One row group of a Parquet file.
#[derive(Clone)]
pub(super) struct Group {
    content: Bytes,
    metadata: Arc<ParquetMetaData>,
    number: usize,
}

pub(super) struct Encoder {
    schema: SchemaRef,
    properties: WriterProperties,
}

impl Group {
    pub fn all_of(content: Vec<u8>) -> Result<Vec<Self>, DecodeError> {
        let content = Bytes::from(content);
        let metadata = Arc::new(ParquetMetaDataReader::new().parse_and_finish(&content)?);
        let group = |number| Self { content: content.clone(), metadata: metadata.clone(), number };
        Ok((0..metadata.num_row_groups()).map(group).collect())
    }

    /// Of its file.
    pub fn note(&self, key: &str) -> Option<&str> {
        let notes = self.metadata.file_metadata().key_value_metadata()?;
        notes.iter().find(|it| it.key == key)?.value.as_deref()
    }
}

impl Encoder {
    pub fn new(schema: SchemaRef, compression: Compression) -> Self {
        let mut properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_dictionary_enabled(false)
            // A dictionary that overflowed would be abandoned, and its repeats no longer shared.
            .set_dictionary_page_size_limit(1 << 30);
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
        Self { schema, properties: properties.build() }
    }

    fn writer(&self) -> Result<ArrowWriter<Vec<u8>>, DecodeError> {
        Ok(ArrowWriter::try_new(Vec::new(), self.schema.clone(), Some(self.properties.clone()))?)
    }

    pub fn encode(
        &self,
        batches: impl IntoIterator<Item = Result<RecordBatch, DecodeError>>,
    ) -> Result<Group, DecodeError> {
        let mut writer = self.writer()?;
        for batch in batches {
            writer.write(&batch?)?;
        }
        match <[Group; 1]>::try_from(Group::all_of(writer.into_inner()?)?) {
            Ok([only]) => Ok(only),
            Err(_) => Err("a batch is not one row group".into()),
        }
    }

    pub fn join(
        &self,
        groups: &[Group],
        notes: &[(&str, Option<&str>)],
    ) -> Result<Vec<u8>, DecodeError> {
        let (mut file, _) = self.writer()?.into_serialized_writer()?;
        for (key, value) in notes.iter().filter_map(|&(key, value)| Some((key, value?))) {
            file.append_key_value_metadata(KeyValue::new(key.into(), value.to_owned()));
        }
        for Group { content, metadata, number } in groups {
            let (source, mut target) = (metadata.row_group(*number), file.next_row_group()?);
            for column in source.columns() {
                let written = ColumnCloseResult {
                    bytes_written: column.compressed_size().try_into()?,
                    rows_written: source.num_rows().try_into()?,
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                target.append_column(content, written)?;
            }
            target.close()?;
        }
        Ok(file.into_inner()?)
    }
}
