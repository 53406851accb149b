//! Typed access to a record batch. Each column is found by name, so that others can be added, and
//! comes as a function from a row's position to its value.

use std::str::FromStr;

use arrow_array::{
    Array, BooleanArray, Int32DictionaryArray, ListArray, RecordBatch, StringArray, UInt32Array,
    UInt64Array, new_null_array,
};
use arrow_schema::Field;
use lineage_core::{ArcStr, VariantNames};

use super::error::{DecodeError, unknown_word};

pub(crate) struct Batch(RecordBatch);

impl Batch {
    pub(super) fn new(batch: RecordBatch) -> Self {
        Self(batch)
    }

    /// Adds these columns, with every row null.
    pub(super) fn with_nulls<'a>(
        batch: RecordBatch,
        fields: impl Iterator<Item = &'a Field>,
    ) -> Result<Self, DecodeError> {
        let names = batch.schema_ref().fields().iter().map(|it| it.name());
        let nulls = fields.map(|it| (it.name(), new_null_array(it.data_type(), batch.num_rows())));
        let columns = names.zip(batch.columns().iter().cloned());
        Ok(Self(RecordBatch::try_from_iter(columns.chain(nulls))?))
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.0.num_rows()
    }

    /// A column that was added after a release is missing from the stores of that release.
    pub fn has(&self, name: &str) -> bool {
        self.0.column_by_name(name).is_some()
    }

    pub fn number(&self, name: &str) -> Result<impl Fn(usize) -> u32, DecodeError> {
        let numbers: &UInt32Array = self.required(name)?;
        Ok(|row| numbers.value(row))
    }

    pub fn optional_number(
        &self,
        name: &str,
    ) -> Result<impl Fn(usize) -> Option<u32>, DecodeError> {
        let numbers: &UInt32Array = self.column(name)?;
        Ok(|row| numbers.is_valid(row).then(|| numbers.value(row)))
    }

    pub fn big_number(&self, name: &str) -> Result<impl Fn(usize) -> Option<u64>, DecodeError> {
        let numbers: &UInt64Array = self.column(name)?;
        Ok(|row| numbers.is_valid(row).then(|| numbers.value(row)))
    }

    /// Shared text, as a position among the distinct values, and those values.
    pub fn coded<'a>(
        &'a self,
        name: &str,
    ) -> Result<(impl Fn(usize) -> Option<u32>, impl Iterator<Item = &'a str>), DecodeError> {
        let (keys, texts) = self.dictionary(name)?;
        Ok((|row| Some(keys.key(row)? as u32), texts.iter().map(Option::unwrap_or_default)))
    }

    pub fn flag(&self, name: &str) -> Result<impl Fn(usize) -> bool, DecodeError> {
        let flags: &BooleanArray = self.required(name)?;
        Ok(|row| flags.value(row))
    }

    pub fn text<'a>(&'a self, name: &str) -> Result<impl Fn(usize) -> &'a str, DecodeError> {
        let texts: &StringArray = self.required(name)?;
        Ok(|row| texts.value(row))
    }

    pub fn rare_text<'a>(
        &'a self,
        name: &str,
    ) -> Result<impl Fn(usize) -> Option<&'a str>, DecodeError> {
        let texts: &StringArray = self.column(name)?;
        Ok(|row| texts.is_valid(row).then(|| texts.value(row)))
    }

    pub fn shared_text(&self, name: &str) -> Result<impl Fn(usize) -> Option<String>, DecodeError> {
        let (keys, texts) = self.dictionary(name)?;
        Ok(|row| keys.key(row).map(|key| texts.value(key).to_owned()))
    }

    /// Shared text that stays shared in memory.
    pub fn counted_text(
        &self,
        name: &str,
    ) -> Result<impl Fn(usize) -> Option<ArcStr>, DecodeError> {
        self.shared(name, |text| Ok(text.into()))
    }

    /// Shared text, with each distinct value converted once.
    pub fn shared<T: Clone>(
        &self,
        name: &str,
        convert: impl Fn(&str) -> Result<T, DecodeError>,
    ) -> Result<impl Fn(usize) -> Option<T>, DecodeError> {
        let (keys, texts) = self.dictionary(name)?;
        let mut values = vec![None; texts.len()];
        // Only entries in use: a dictionary may hold a placeholder for null.
        for key in keys.keys_iter().flatten() {
            if let Some(unconverted @ None) = values.get_mut(key) {
                *unconverted = Some(convert(texts.value(key))?);
            }
        }
        Ok(move |row| values.get(keys.key(row)?)?.clone())
    }

    pub fn optional_word<T>(&self, name: &str) -> Result<impl Fn(usize) -> Option<T>, DecodeError>
    where
        T: FromStr + VariantNames + Clone,
    {
        self.shared(name, |word| word.parse().map_err(|_| unknown_word(word, T::VARIANTS)))
    }

    pub fn word<T>(
        &self,
        name: &str,
    ) -> Result<impl Fn(usize) -> Result<T, DecodeError>, DecodeError>
    where
        T: FromStr + VariantNames + Clone,
    {
        let word = self.optional_word(name)?;
        Ok(move |row| word(row).ok_or_else(|| has_nulls(name)))
    }

    pub fn list(&self, name: &str) -> Result<impl Fn(usize) -> Option<Vec<String>>, DecodeError> {
        let lists: &ListArray = self.column(name)?;
        let texts: &StringArray = downcast(lists.values(), name)?;
        Ok(|row: usize| {
            let items = lists.value_offsets()[row]..lists.value_offsets()[row + 1];
            lists.is_valid(row).then(|| items.map(|at| texts.value(at as usize).into()).collect())
        })
    }

    fn dictionary(&self, name: &str) -> Result<(&Int32DictionaryArray, &StringArray), DecodeError> {
        let keys: &Int32DictionaryArray = self.column(name)?;
        Ok((keys, downcast(keys.values(), name)?))
    }

    fn required<A: Array + 'static>(&self, name: &str) -> Result<&A, DecodeError> {
        let array: &A = self.column(name)?;
        if array.null_count() == 0 { Ok(array) } else { Err(has_nulls(name)) }
    }

    fn column<A: 'static>(&self, name: &str) -> Result<&A, DecodeError> {
        let array = self.0.column_by_name(name);
        downcast(array.ok_or_else(|| format!("it has no column `{name}`"))?, name)
    }
}

fn downcast<'a, A: 'static>(array: &'a dyn Array, name: &str) -> Result<&'a A, DecodeError> {
    let wrong = || format!("column `{name}` has the wrong type").into();
    array.as_any().downcast_ref().ok_or_else(wrong)
}

fn has_nulls(name: &str) -> DecodeError {
    format!("column `{name}` has nulls").into()
}
