//! A JSON value that takes little room, since a manifest has dozens for each node.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use lineage_core::Pool;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A value may be large, and those that repeat are few.
const MOST_KNOWN: usize = 256;

/// Most are null or one of dbt's defaults, which nodes then share.
#[derive(Default, PartialEq, Serialize)]
pub(crate) struct AnyJson(Option<Arc<Value>>);

impl AnyJson {
    pub fn as_mut(&mut self) -> Option<&mut Value> {
        self.0.as_mut().map(Arc::make_mut)
    }
}

impl Deref for AnyJson {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.as_deref().unwrap_or(&Value::Null)
    }
}

impl<'de> Deserialize<'de> for AnyJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.map(shared)))
    }
}

fn shared(value: Value) -> Arc<Value> {
    thread_local!(static KNOWN: RefCell<Pool<Arc<Value>>> = Pool::new(MOST_KNOWN).into());
    KNOWN.with_borrow_mut(|pool| pool.get(&value).unwrap_or_else(|| pool.add(value.into())))
}
