//! How a field of a row is stored. Each encoding is made with its column's name, and both writes
//! and reads that column, so that the two cannot disagree.

use std::path::PathBuf;
use std::str::FromStr;

use lineage_core::usage::Time;
use lineage_core::{ArcStr, ColumnId, NodeId, Span, TableName, ThinVec, VariantNames};

use super::error::DecodeError;
use super::read::Batch;
use super::write::BatchBuilder;

type Name = &'static str;
type Decoded<T> = Result<T, DecodeError>;

pub(crate) trait Encoding<T: 'static> {
    fn write<'a, Row>(self, batch: &mut BatchBuilder<'a, Row>, field: impl Fn(&'a Row) -> &'a T);

    /// Gives a function from a row's position to its value.
    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<T>>;
}

/// The field is not read. It only tells the compiler which type is meant.
pub(crate) fn reader_of<Row, T: 'static>(
    encoding: impl Encoding<T>,
    batch: &Batch,
    _field: fn(&Row) -> &T,
) -> Decoded<impl Fn(usize) -> Decoded<T>> {
    encoding.read(batch)
}

pub(crate) struct Number(pub Name);
pub(crate) struct Flag(pub Name);
/// Text that seldom repeats.
pub(crate) struct Text(pub Name);
/// Text that often repeats or is absent.
pub(crate) struct Shared(pub Name);
/// Shared text that is null where it is empty.
pub(crate) struct NonEmpty(pub Name);
pub(crate) struct List(pub Name);
/// A variant of an enum, by its name.
pub(crate) struct Word(pub Name);
pub(crate) struct OptionalWord(pub Name);
/// A span, as two columns.
pub(crate) struct Bounds(pub Name, pub Name);
/// A number that was added after a release, and is 0 in the stores of that release.
pub(crate) struct AddedNumber(pub Name);
/// A word that was added after a release, and has its default in the stores of that release.
pub(crate) struct AddedWord(pub Name);
/// Rare text that was added after a release, and is absent in the stores of that release.
pub(crate) struct AddedText(pub Name);

/// Each line has an encoding, a field's type, the batch's method, and the way there and back.
macro_rules! encodings {
    ($it:ident: $($encoding:ident for $field:ty = $method:ident, $to:expr, $from:expr;)*) => {$(
        impl Encoding<$field> for $encoding {
            fn write<'a, Row>(
                self,
                batch: &mut BatchBuilder<'a, Row>,
                field: impl Fn(&'a Row) -> &'a $field,
            ) {
                batch.$method(self.0, |row| {
                    let $it = field(row);
                    $to
                });
            }

            fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<$field>> {
                let column = batch.$method(self.0)?;
                Ok(move |row| {
                    let $it = column(row);
                    Ok($from)
                })
            }
        }
    )*};
}

encodings! { it:
    Number for u32 = number, *it, it;
    Number for u64 = big_number, Some(*it), it.unwrap_or_default();
    Number for NodeId = number, it.0, NodeId(it);
    Number for ColumnId = number, it.0, ColumnId(it);
    Number for Time = number, it.0, Time(it);
    Number for Option<ColumnId> = optional_number, it.map(|id| id.0), it.map(ColumnId);
    Number for Option<Time> = optional_number, it.map(|time| time.0), it.map(Time);
    Flag for bool = flag, *it, it;
    Text for String = text, it, it.into();
    Text for PathBuf = text, it.to_string_lossy(), it.into();
    Shared for String = shared_text, Some(it), it.unwrap_or_default();
    Shared for Option<String> = shared_text, it.as_ref(), it;
    Shared for ArcStr = counted_text, Some(it), it.unwrap_or_default();
    Shared for Option<ArcStr> = counted_text, it.as_ref(), it;
    Shared for PathBuf = shared_text, Some(it.to_string_lossy()), it.unwrap_or_default().into();
    Shared for TableName = shared_text, Some(it.dotted()), TableName::from_dotted(&it.unwrap_or_default());
    NonEmpty for String = shared_text, (!it.is_empty()).then_some(it), it.unwrap_or_default();
    List for Vec<String> = list, Some(it), it.unwrap_or_default();
    List for ThinVec<String> = list, Some(it), it.unwrap_or_default().into();
    List for TableName = list, Some(it.parts()), TableName::new(it.unwrap_or_default());
}

impl<T: Copy + Into<Name> + FromStr + VariantNames + 'static> Encoding<T> for Word {
    fn write<'a, Row>(self, batch: &mut BatchBuilder<'a, Row>, field: impl Fn(&'a Row) -> &'a T) {
        batch.shared_text(self.0, |row| Some((*field(row)).into()));
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<T>> {
        batch.word(self.0)
    }
}

impl<T: Copy + Into<Name> + FromStr + VariantNames + 'static> Encoding<Option<T>> for OptionalWord {
    fn write<'a, Row>(
        self,
        batch: &mut BatchBuilder<'a, Row>,
        field: impl Fn(&'a Row) -> &'a Option<T>,
    ) {
        batch.shared_text(self.0, |row| field(row).map(T::into));
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<Option<T>>> {
        let word = batch.optional_word(self.0)?;
        Ok(move |row| Ok(word(row)))
    }
}

impl Encoding<Span> for Bounds {
    fn write<'a, Row>(self, batch: &mut BatchBuilder<'a, Row>, span: impl Fn(&'a Row) -> &'a Span) {
        batch.number(self.0, |row| span(row).start);
        batch.number(self.1, |row| span(row).end);
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<Span>> {
        let (start, end) = (batch.number(self.0)?, batch.number(self.1)?);
        Ok(move |row| Ok(Span { start: start(row), end: end(row) }))
    }
}

impl Encoding<u32> for AddedNumber {
    fn write<'a, Row>(self, batch: &mut BatchBuilder<'a, Row>, field: impl Fn(&'a Row) -> &'a u32) {
        Number(self.0).write(batch, field);
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<u32>> {
        let number = batch.has(self.0).then(|| batch.number(self.0)).transpose()?;
        Ok(move |row| Ok(number.as_ref().map_or(0, |number| number(row))))
    }
}

impl<T: Copy + Default + Into<Name> + FromStr + VariantNames + 'static> Encoding<T> for AddedWord {
    fn write<'a, Row>(self, batch: &mut BatchBuilder<'a, Row>, field: impl Fn(&'a Row) -> &'a T) {
        Word(self.0).write(batch, field);
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<T>> {
        let word = batch.has(self.0).then(|| batch.word(self.0)).transpose()?;
        Ok(move |row| word.as_ref().map_or(Ok(T::default()), |word| word(row)))
    }
}

impl Encoding<Option<ArcStr>> for AddedText {
    fn write<'a, Row>(
        self,
        batch: &mut BatchBuilder<'a, Row>,
        field: impl Fn(&'a Row) -> &'a Option<ArcStr>,
    ) {
        batch.rare_text(self.0, |row| field(row).as_deref());
    }

    fn read(self, batch: &Batch) -> Decoded<impl Fn(usize) -> Decoded<Option<ArcStr>>> {
        let text = batch.has(self.0).then(|| batch.rare_text(self.0)).transpose()?;
        Ok(move |row| Ok(text.as_ref().and_then(|text| text(row)).map(ArcStr::from)))
    }
}
