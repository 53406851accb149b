use std::fmt;
use std::hash::{Hash, Hasher};

use lineage_core::ArcStr;
use lineage_core::text::eq_ignore_case;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The name of a column, field or alias, as the warehouse stores it.
///
/// `==` ignores letter case. [`Name::matches`] applies a dialect's own rule.
#[derive(Clone)]
pub struct Name {
    text: ArcStr,
    caseless_hash: u32,
}

impl Default for Name {
    fn default() -> Self {
        Self::new("")
    }
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self::shared(text.into())
    }

    /// Makes a name without copying its text.
    pub fn shared(text: ArcStr) -> Self {
        let hash = |text: &str| {
            let mix = |hash: u32, byte: u8| {
                (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193)
            };
            text.bytes().fold(0x811c_9dc5, mix)
        };
        let caseless_hash = if text.is_ascii() { hash(&text) } else { hash(&text.to_lowercase()) };
        Self { text, caseless_hash }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn to_shared(&self) -> ArcStr {
        self.text.clone()
    }

    /// This name or, for the anonymous field at this position, what BigQuery calls it.
    pub fn or_numbered(&self, position: usize) -> Self {
        let numbered = || Self::new(&format!("_field_{}", position + 1));
        if self.text.is_empty() { numbered() } else { self.clone() }
    }

    pub fn caseless_hash(&self) -> u32 {
        self.caseless_hash
    }

    pub fn matches(&self, other: &Self, case_matters: bool) -> bool {
        self == other && (!case_matters || self.text == other.text)
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.caseless_hash == other.caseless_hash && eq_ignore_case(&self.text, &other.text)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.caseless_hash);
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(Self::new)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// Whether a name is among these, which spaces divide. Letter case does not count.
#[inline]
pub(crate) fn is_among(name: &str, names: &str) -> bool {
    let mut names = names.as_bytes().split(|&byte| byte == b' ');
    !name.is_empty() && names.any(|it| it.eq_ignore_ascii_case(name.as_bytes()))
}
