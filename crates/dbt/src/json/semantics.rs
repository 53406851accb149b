//! The parts of semantic models and metrics.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::loose::{nullable, scalar};

/// An entity, dimension or measure, or a metric's reference to a measure or to another metric.
/// Written as an object, or as a bare name.
#[derive(Clone, Default)]
pub(crate) struct Element {
    pub name: String,
    settings: Value,
}

impl Element {
    pub fn new(name: String, settings: Value) -> Self {
        Self { name, settings }
    }

    pub fn settings(&self) -> &Value {
        &self.settings
    }

    pub fn get(&self, key: &str) -> &Value {
        &self.settings[key]
    }

    pub fn text(&self, key: &str) -> Option<String> {
        scalar(self.get(key))
    }
}

impl<'de> Deserialize<'de> for Element {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let settings = Value::deserialize(deserializer)?;
        let name = scalar(&settings["name"]).or_else(|| scalar(&settings)).unwrap_or_default();
        Ok(Self { name, settings })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct MetricParams {
    /// All of them, as they were written.
    #[serde(skip)]
    pub all: Value,
    pub measure: Option<Element>,
    pub numerator: Option<Element>,
    pub denominator: Option<Element>,
    #[serde(deserialize_with = "nullable")]
    pub metrics: Vec<Element>,
    pub expr: Value,
    /// Present when a metric is its own measure.
    pub metric_aggregation_params: Value,
    #[serde(deserialize_with = "nullable")]
    pub cumulative_type_params: CumulativeParams,
    pub conversion_type_params: Option<ConversionParams>,
}

impl<'de> Deserialize<'de> for MetricParams {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all = Value::deserialize(deserializer)?;
        let known = Self::deserialize(&all).map_err(serde::de::Error::custom)?;
        Ok(Self { all, ..known })
    }
}

#[derive(Default, Deserialize)]
pub(crate) struct CumulativeParams {
    pub metric: Option<Element>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ConversionParams {
    pub base_measure: Option<Element>,
    pub conversion_measure: Option<Element>,
    pub base_metric: Option<Element>,
    pub conversion_metric: Option<Element>,
    pub entity: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub constant_properties: Vec<Value>,
}
