//! Some rows of a file, without unpacking the others.

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, RowSelection,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::error::DecodeError;
use super::read::Batch;
use super::table::Table;

/// A file whose rows can be asked for by the text in its first column.
pub(crate) struct Keyed {
    content: Bytes,
    metadata: ArrowReaderMetadata,
    /// Each key's row group, and its row within that.
    places: FxHashMap<String, (usize, usize)>,
}

impl Keyed {
    pub fn new(content: Vec<u8>, key: &str) -> Result<Self, DecodeError> {
        let content = Bytes::from(content);
        let metadata = ArrowReaderMetadata::load(&content, Default::default())?;
        let mut file = Self { content, metadata, places: FxHashMap::default() };
        let sizes = file.metadata.metadata().row_groups().iter().map(|it| it.num_rows() as usize);
        let mut places =
            sizes.enumerate().flat_map(|(group, size)| (0..size).map(move |row| (group, row)));
        let only_key = ProjectionMask::roots(file.metadata.parquet_schema(), [0]);
        for batch in file.reader().with_projection(only_key).build()? {
            let batch = Batch::new(batch?);
            let keys = batch.rows().map(batch.text(key)?).map(str::to_owned);
            file.places.extend(keys.zip(&mut places));
        }
        drop(places);
        Ok(file)
    }

    fn reader(&self) -> ParquetRecordBatchReaderBuilder<Bytes> {
        let (content, metadata) = (self.content.clone(), self.metadata.clone());
        ParquetRecordBatchReaderBuilder::new_with_metadata(content, metadata)
    }

    /// In the file's order. A key that it lacks is left out.
    pub fn rows<T: Table<Row: Send>>(&self, keys: &[&str]) -> Result<Vec<T::Row>, DecodeError> {
        let mut places: Vec<_> = keys.iter().filter_map(|&it| self.places.get(it)).collect();
        places.sort_unstable();
        places.dedup();
        let of_group = |places: &[&(usize, usize)]| {
            let ranges = places.iter().map(|&&(_, row)| row..row + 1);
            let end = places[places.len() - 1].1 + 1;
            let reader = self.reader().with_row_groups(vec![places[0].0]);
            let reader =
                reader.with_row_selection(RowSelection::from_consecutive_ranges(ranges, end));
            let mut rows = Vec::new();
            for batch in reader.build()?.collect::<Result<Vec<RecordBatch>, _>>()? {
                T::decode(&Batch::new(batch), &mut rows)?;
            }
            Ok(rows)
        };
        let groups: Result<Vec<_>, DecodeError> =
            places.par_chunk_by(|a, b| a.0 == b.0).map(of_group).collect();
        Ok(groups?.into_iter().flatten().collect())
    }
}
