//! Builds a record batch from rows, one column at a time.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder, StringDictionaryBuilder};
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Int32DictionaryArray, RecordBatch, StringArray, UInt32Array,
    UInt64Array,
};
use lineage_core::ArcStr;

use super::error::DecodeError;

pub(crate) struct BatchBuilder<'a, Row> {
    rows: &'a [Row],
    first_row: usize,
    columns: Vec<(&'static str, ArrayRef, bool)>,
}

impl<'a, Row> BatchBuilder<'a, Row> {
    pub(super) fn build(
        rows: &'a [Row],
        first_row: usize,
        add_columns: impl Fn(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<RecordBatch, DecodeError> {
        let mut builder = Self { rows, first_row, columns: Vec::new() };
        add_columns(&mut builder)?;
        Ok(RecordBatch::try_from_iter_with_nullable(builder.columns)?)
    }

    pub fn rows(&self) -> &'a [Row] {
        self.rows
    }

    /// Each row's position in the table, for other programs to join on.
    pub fn position(&mut self, name: &'static str) {
        let positions = (self.first_row..).take(self.rows.len()).map(|row| row as u32);
        self.required(name, UInt32Array::from_iter_values(positions));
    }

    pub fn number(&mut self, name: &'static str, value: impl Fn(&'a Row) -> u32) {
        self.required(name, UInt32Array::from_iter_values(self.rows.iter().map(value)));
    }

    pub fn optional_number(&mut self, name: &'static str, value: impl Fn(&'a Row) -> Option<u32>) {
        self.optional(name, self.rows.iter().map(value).collect::<UInt32Array>());
    }

    pub fn big_number(&mut self, name: &'static str, value: impl Fn(&'a Row) -> Option<u64>) {
        self.optional(name, self.rows.iter().map(value).collect::<UInt64Array>());
    }

    /// Shared text, for rows that hold a position in `texts`.
    pub fn coded(
        &mut self,
        name: &'static str,
        texts: &StringArray,
        code: impl Fn(&'a Row) -> Option<u32>,
    ) -> Result<(), DecodeError> {
        let codes = self.rows.iter().map(|row| Some(code(row)? as i32)).collect();
        self.optional(name, Int32DictionaryArray::try_new(codes, Arc::new(texts.clone()))?);
        Ok(())
    }

    pub fn flag(&mut self, name: &'static str, value: impl Fn(&'a Row) -> bool) {
        self.required(name, BooleanArray::from(self.rows.iter().map(value).collect::<Vec<_>>()));
    }

    pub fn text<S: AsRef<str>>(&mut self, name: &'static str, value: impl Fn(&'a Row) -> S) {
        self.texts(name, self.rows.iter().map(value));
    }

    pub fn texts<S: AsRef<str>>(
        &mut self,
        name: &'static str,
        values: impl IntoIterator<Item = S>,
    ) {
        let mut texts = StringBuilder::new();
        values.into_iter().for_each(|text| texts.append_value(text));
        self.required::<StringArray>(name, texts.finish());
    }

    /// For text that is nearly always null. A dictionary with no entries is slow to read.
    pub fn rare_text(&mut self, name: &'static str, value: impl Fn(&'a Row) -> Option<&'a str>) {
        self.optional(name, StringArray::from_iter(self.rows.iter().map(value)));
    }

    pub fn counted_text(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a Row) -> Option<&'a ArcStr>,
    ) {
        self.shared_text(name, value);
    }

    /// Each distinct value is stored once in a row group.
    pub fn shared_text<S: AsRef<str>>(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a Row) -> Option<S>,
    ) {
        let mut texts = StringDictionaryBuilder::<Int32Type>::new();
        texts.extend(self.rows.iter().map(value));
        self.optional(name, texts.finish());
    }

    pub fn list<L: IntoIterator<Item: AsRef<str>>>(
        &mut self,
        name: &'static str,
        value: impl Fn(&'a Row) -> Option<L>,
    ) {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(self.rows.iter().map(|row| Some(value(row)?.into_iter().map(Some))));
        self.optional(name, lists.finish());
    }

    fn required<A: Array + 'static>(&mut self, name: &'static str, array: A) {
        self.columns.push((name, Arc::new(array), false));
    }

    fn optional(&mut self, name: &'static str, array: impl Array + 'static) {
        self.columns.push((name, Arc::new(array), true));
    }
}
