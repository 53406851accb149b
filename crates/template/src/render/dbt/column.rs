//! Columns, as `adapter` and `api.Column` give them.

use std::rc::Rc;

use crate::render::evaluator::{Evaluator, Flow};
use crate::render::text::Str;
use crate::render::value::{Args, Value};
use crate::render::{Origin, UNKNOWN};

const METHODS: &[&str] = &[
    "is_string",
    "is_number",
    "is_numeric",
    "is_integer",
    "is_float",
    "string_size",
    "literal",
    "can_expand_to",
    "flatten",
];
const STRINGS: &[&str] = &["text", "character varying", "character", "varchar", "string"];
const DECIMALS: &[&str] = &["numeric", "decimal", "number", "bignumeric"];
const FLOATS: &[&str] =
    &["real", "float", "float4", "float8", "float64", "double", "double precision"];
const INTEGERS: &[&str] = &[
    "tinyint",
    "smallint",
    "int",
    "integer",
    "bigint",
    "hugeint",
    "int2",
    "int4",
    "int8",
    "int64",
    "smallserial",
    "serial",
    "bigserial",
];

pub struct Column<'a> {
    pub name: Str<'a>,
    /// It has any size or precision, as in `numeric(10,2)`.
    data_type: Str<'a>,
}

impl<'a> Column<'a> {
    pub fn from_warehouse(name: Str<'a>, data_type: Option<String>) -> Self {
        let unknown = Str::Borrowed(UNKNOWN, Origin::Type);
        Self { name, data_type: data_type.map_or(unknown, |it| Str::owned(it, Origin::Type)) }
    }

    fn base_type(&self) -> &str {
        let scalar = self.data_type.strip_suffix(')').and_then(|it| it.split_once('('));
        scalar.filter(|_| self.size(0).is_some()).map_or(&self.data_type, |it| it.0)
    }

    /// One of the numbers in the type's brackets.
    fn size(&self, position: usize) -> Option<i64> {
        self.data_type
            .strip_suffix(')')?
            .split_once('(')?
            .1
            .split(',')
            .nth(position)?
            .trim()
            .parse()
            .ok()
    }

    fn is_among(&self, types: &[&str]) -> bool {
        types.iter().any(|it| it.eq_ignore_ascii_case(self.base_type()))
    }
}

impl<'a> Evaluator<'a> {
    pub fn column_attribute(
        &mut self,
        column: &Rc<Column<'a>>,
        name: &str,
    ) -> Flow<'a, Option<Value<'a>>> {
        let data_type = Value::Str(column.data_type.clone());
        self.read(&column.data_type)?;
        Ok(Some(match name {
            "name" | "column" => Value::Str(column.name.clone()),
            "quoted" => self.quoted(&Value::Str(column.name.clone()))?,
            "data_type" | "expanded_data_type" => data_type,
            "dtype" => self.substring(&column.data_type, 0..column.base_type().len())?,
            "char_size" | "numeric_precision" | "numeric_scale" => {
                let types = if name == "char_size" { STRINGS } else { DECIMALS };
                let size = column
                    .size(usize::from(name == "numeric_scale"))
                    .filter(|_| column.is_among(types));
                self.doubt(&data_type)
                    .map(Value::Unknown)
                    .or(size.map(Value::Int))
                    .unwrap_or(Value::None)
            }
            "fields" | "mode" if self.templates.adapter == "bigquery" => {
                self.unknown("the type of a column")
            }
            _ => return Ok(Value::Column(column.clone()).method(METHODS, name)),
        }))
    }

    pub fn column_method(
        &mut self,
        column: &Rc<Column<'a>>,
        name: &str,
        args: &Args<'a>,
    ) -> Flow<'a> {
        let data_type = Value::Str(column.data_type.clone());
        self.read(&column.data_type)?;
        if name == "literal" {
            return self.concatenate(&[&args.or_none(0, "value"), &Value::text("::"), &data_type]);
        }
        if let Some(id) = self.doubt(&data_type) {
            return Ok(Value::Unknown(id));
        }
        Ok(match name {
            "is_string" => Value::Bool(column.is_among(STRINGS)),
            "is_numeric" => Value::Bool(column.is_among(DECIMALS)),
            "is_integer" => Value::Bool(column.is_among(INTEGERS)),
            "is_float" => Value::Bool(column.is_among(FLOATS)),
            "is_number" => {
                Value::Bool([DECIMALS, INTEGERS, FLOATS].iter().any(|it| column.is_among(it)))
            }
            "string_size" => Value::Int(column.size(0).unwrap_or(256)),
            "can_expand_to" => {
                Value::Bool(matches!(args.get(0, "other_column"), Some(Value::Column(other))
                if column.is_among(STRINGS) && other.is_among(STRINGS) && other.size(0) > column.size(0)))
            }
            _ if column.data_type.contains('<') => self.unknown("the fields of a column"),
            _ => self.list(vec![Value::Column(column.clone())])?,
        })
    }

    pub fn column_class_method(&mut self, name: &str, args: &Args<'a>) -> Flow<'a> {
        self.spend(16)?;
        match name {
            "translate_type" => {
                self.string_argument(args, 0, "dtype").map(|it| Value::Str(self.translate_type(it)))
            }
            "string_type" => {
                let format = match &*self.templates.adapter {
                    "bigquery" => return Ok(Value::text("string")),
                    "clickhouse" => return Ok(Value::text("String")),
                    "trino" | "sqlserver" | "fabric" | "synapse" => "varchar({})",
                    _ => "character varying({})",
                };
                self.brace_format(&format.into(), &vec![args.or_none(0, "size")].into())
            }
            "numeric_type" => {
                let parts = vec![
                    args.or_none(0, "dtype"),
                    args.or_none(1, "precision"),
                    args.or_none(2, "scale"),
                ];
                let is_bare =
                    parts.iter().any(Value::is_missing) || self.templates.adapter == "bigquery";
                self.brace_format(&if is_bare { "{}" } else { "{}({},{})" }.into(), &parts.into())
            }
            _ => {
                let column =
                    args.get(0, "name").or(args.named("column")).cloned().unwrap_or(Value::None);
                let data_type = ["dtype", "label_or_dtype", "raw_data_type"]
                    .iter()
                    .find_map(|it| args.get(1, it));
                let mut data_type = self.string(data_type.unwrap_or(&Value::None))?;
                if name == "create" {
                    data_type = self.translate_type(data_type);
                }
                Ok(Value::Column(Rc::new(Column { name: self.string(&column)?, data_type })))
            }
        }
    }

    fn translate_type(&self, label: Str<'a>) -> Str<'a> {
        let mut version = self.templates.dbt_version.split('.').map(|it| it.parse::<u32>().ok());
        let is_before_1_7 =
            matches!((version.next(), version.next()), (Some(Some(1)), Some(Some(..7))));
        match (&*self.templates.adapter, &*label.to_uppercase()) {
            ("bigquery", "TEXT") => "STRING".into(),
            ("bigquery", "FLOAT") => "FLOAT64".into(),
            ("bigquery", "INTEGER") => "INT64".into(),
            ("databricks", "LONG") => "BIGINT".into(),
            ("bigquery", "STRING") if is_before_1_7 => "STRING".into(),
            ("bigquery", "TIMESTAMP") if is_before_1_7 => "TIMESTAMP".into(),
            ("bigquery" | "databricks" | "spark", _) => label,
            ("trino", "STRING") => "VARCHAR".into(),
            ("trino", "FLOAT") => "DOUBLE".into(),
            ("clickhouse", "STRING") => "String".into(),
            ("sqlserver" | "fabric" | "synapse", "STRING") => "VARCHAR(8000)".into(),
            ("sqlserver" | "fabric" | "synapse", "TIMESTAMP") => "DATETIME2(6)".into(),
            ("sqlserver" | "fabric" | "synapse", "BOOLEAN") => "BIT".into(),
            ("sqlserver" | "fabric" | "synapse", "INTEGER") => "INT".into(),
            (_, "STRING") => "TEXT".into(),
            (_, "INTEGER") if is_before_1_7 => "INT".into(),
            (_, "TIMESTAMP" | "FLOAT" | "BOOLEAN") if is_before_1_7 => label.with_case(|_| true),
            _ => label,
        }
    }
}
