//! Rows to Parquet bytes and back. What the rows mean is the business of [`crate::tables`].

pub(crate) mod encoding;
mod error;
mod groups;
mod picked;
mod read;
mod table;
mod write;

use std::hash::Hash;

use bytes::Bytes;
use groups::{Encoder, Group};
use lineage_core::digest;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::column::page::PageReader;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use error::{DecodeError, unknown_word};
pub(crate) use picked::Keyed;
pub(crate) use read::Batch;
pub(crate) use table::{QUICK, Table, table};
pub(crate) use write::BatchBuilder;

/// The note in a file that has a digest of each row group's rows.
const DIGESTS: &str = "group_digests";

/// The same rows of the same part always give the same bytes, and no two parts share a file.
pub(crate) fn encode<T: Table>(
    rows: &[T::Row],
    part: Option<&str>,
) -> Result<Vec<u8>, DecodeError> {
    encode_with(rows, part, T::ROWS_PER_GROUP, T::compression(), T::encode)
}

pub(crate) fn encode_with<Row: Sync>(
    rows: &[Row],
    part: Option<&str>,
    rows_per_group: usize,
    compression: Compression,
    add_columns: impl Fn(&mut BatchBuilder<'_, Row>) -> Result<(), DecodeError> + Sync,
) -> Result<Vec<u8>, DecodeError> {
    let encoder = Encoder::new(BatchBuilder::build(&[], 0, &add_columns)?.schema(), compression);
    let group = |(number, rows)| {
        encoder.encode([BatchBuilder::build(rows, number * rows_per_group, &add_columns)])
    };
    let groups = rows.par_chunks(rows_per_group).with_max_len(1).enumerate().map(group);
    encoder.join(&groups.collect::<Result<Vec<_>, _>>()?, &[("part", part)])
}

/// Like [`encode`], but copies each row group that the `earlier` file has already. A group ends
/// where a row's key says, so that a new row changes only its own.
pub(crate) fn encode_again<T: Table<Row: Hash>>(
    rows: &[T::Row],
    part: &str,
    key: impl Fn(&T::Row) -> &str,
    earlier: Option<Vec<u8>>,
) -> Result<Vec<u8>, DecodeError> {
    /// These rows are large, and encoding makes several copies of each.
    const ROWS_AT_ONCE: usize = 16;
    let earlier = earlier.and_then(|it| Group::all_of(it).ok()).unwrap_or_default();
    let digests = earlier.first().and_then(|it| it.note(DIGESTS)).unwrap_or_default();
    let known: FxHashMap<&str, &Group> = digests.split(' ').zip(&earlier).collect();
    let is_last =
        |row: &T::Row| xxh3_64(key(row).as_bytes()).is_multiple_of(T::ROWS_PER_GROUP as u64);
    let runs = rows.split_inclusive(is_last).flat_map(|it| it.chunks(2 * T::ROWS_PER_GROUP));
    let encoder = Encoder::new(BatchBuilder::build(&[], 0, T::encode)?.schema(), T::compression());
    let group = |rows: &[T::Row]| {
        let own = format!("{:x}", digest(&Vec::from_iter(rows.iter().map(digest))));
        let batch = |rows| BatchBuilder::build(rows, 0, T::encode);
        let group = match known.get(&*own) {
            Some(&group) => group.clone(),
            None => encoder.encode(rows.chunks(ROWS_AT_ONCE).map(batch))?,
        };
        Ok((own, group))
    };
    let groups = Vec::from_iter(runs).into_par_iter().with_max_len(1).map(group);
    let (digests, groups): (Vec<_>, Vec<_>) = groups.collect::<Result<_, DecodeError>>()?;
    encoder.join(&groups, &[("part", Some(part)), (DIGESTS, Some(&digests.join(" ")))])
}

pub(crate) fn decode<T: Table>(content: Vec<u8>) -> Result<Vec<T::Row>, DecodeError> {
    let mut rows = Vec::new();
    each_batch(content, |batch, all_rows| {
        rows.try_reserve_exact(all_rows.saturating_sub(rows.len()))?;
        T::decode(batch, &mut rows)
    })?;
    Ok(rows)
}

/// Like [`decode`], for a table whose groups are many and slow to unpack.
pub(crate) fn decode_on_all_cores<T: Table<Row: Send>>(
    content: Vec<u8>,
) -> Result<Vec<T::Row>, DecodeError> {
    /// A few at a time, so that the rows are never all held twice.
    const GROUPS_AT_ONCE: usize = 64;
    let (file, mut rows) = (File::new(content)?, Vec::new());
    let group = |&number: &usize| {
        let mut rows = Vec::new();
        file.read_group(number, |batch| T::decode(batch, &mut rows)).map(|()| rows)
    };
    rows.try_reserve_exact(file.all_rows)?;
    for numbers in Vec::from_iter(file.groups()).chunks(GROUPS_AT_ONCE) {
        let groups = numbers.par_iter().with_max_len(1).map(group);
        rows.extend(groups.collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
    }
    Ok(rows)
}

/// `read` is given each row group, and told how many rows the whole file has.
pub(crate) fn each_batch(
    content: Vec<u8>,
    mut read: impl FnMut(&Batch, usize) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let file = File::new(content)?;
    file.groups().try_for_each(|number| file.read_group(number, |it| read(it, file.all_rows)))
}

struct File {
    content: Bytes,
    footer: ArrowReaderMetadata,
    all_rows: usize,
}

impl File {
    fn new(content: Vec<u8>) -> Result<Self, DecodeError> {
        let content = Bytes::from(content);
        let footer = ArrowReaderMetadata::load(&content, Default::default())?;
        Ok(Self {
            all_rows: footer.metadata().file_metadata().num_rows().try_into()?,
            content,
            footer,
        })
    }

    fn groups(&self) -> std::ops::Range<usize> {
        0..self.footer.metadata().num_row_groups()
    }

    fn read_group(
        &self,
        number: usize,
        mut read: impl FnMut(&Batch) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        let (Self { content, footer, .. }, group) =
            (self, self.footer.metadata().row_group(number));
        // The library is very slow to read a dictionary with no entries, whose rows are all null.
        let (empty, filled): (Vec<usize>, Vec<usize>) = (0..group.num_columns())
            .partition(|&it| has_empty_dictionary(content, group.column(it)));
        let nulls = empty
            .iter()
            .map(|&it| footer.schema().field(footer.parquet_schema().get_column_root_idx(it)));
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(content.clone(), footer.clone())
                .with_projection(ProjectionMask::leaves(footer.parquet_schema(), filled))
                .with_row_groups(vec![number])
                .with_batch_size(group.num_rows().try_into()?);
        reader.build()?.try_for_each(|batch| read(&Batch::with_nulls(batch?, nulls.clone())?))
    }
}

fn has_empty_dictionary(content: &Bytes, column: &ColumnChunkMetaData) -> bool {
    const LONGEST_EMPTY_PAGE: i64 = 32;
    let start = column.dictionary_page_offset();
    let first_page = || {
        let pages = SerializedPageReader::new(content.clone().into(), column, 0, None);
        pages.ok()?.get_next_page().ok()?
    };
    start.is_some_and(|it| column.data_page_offset().saturating_sub(it) <= LONGEST_EMPTY_PAGE)
        && first_page().is_some_and(|it| it.is_dictionary_page() && it.num_values() == 0)
}
