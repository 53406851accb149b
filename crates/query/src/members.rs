//! Takes a JSON answer apart while it is serialized: into its members, and its lists into items.
//!
//! `{"since": 3, "models": [a, b]}` gives the parts `3`, `a` and `b`. An item that is not wanted is
//! only counted, so one page of a huge answer costs little.

use std::ops::Range;

use serde::ser::{Error as _, Impossible, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::{Error, Result};

/// These lists say how far the rest can be trusted, so every page has them whole.
const NEVER_PAGED: [&str; 2] = ["notes", "blockers"];

#[derive(Debug)]
pub(crate) enum Member<Part> {
    Whole(Part),
    List { items: Vec<Part>, total: usize },
}

/// An answer's keys and members, in its own order.
pub(crate) type Members<Part> = Vec<(String, Member<Part>)>;

/// Turns a member or an item into whatever is kept of it.
pub(crate) trait Encoder {
    type Part;

    fn encode<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Self::Part>;
}

/// Each list keeps only its items at the `wanted` positions. The answer must serialize as a map,
/// which a struct with a flattened field does.
pub(crate) fn split<E: Encoder>(
    answer: &impl Serialize,
    wanted: Range<usize>,
    encoder: &mut E,
) -> Result<Members<E::Part>> {
    let (members, key, items, total) = Default::default();
    let mut splitter = Splitter { encoder, wanted, members, key, items, total };
    answer.serialize(&mut splitter)?;
    Ok(splitter.members)
}

struct Splitter<'a, E: Encoder> {
    encoder: &'a mut E,
    wanted: Range<usize>,
    members: Members<E::Part>,
    /// The member that is being serialized, with its items so far if it is a list.
    key: Option<String>,
    items: Vec<E::Part>,
    total: usize,
}

impl<E: Encoder> SerializeMap for &mut Splitter<'_, E> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = serde_json::to_value(key)?.as_str().map(Into::into);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let may_be_paged = self.key.as_deref().is_some_and(|key| !NEVER_PAGED.contains(&key));
        let is_list = may_be_paged && value.serialize(&mut **self).is_ok();
        let (items, total) = (std::mem::take(&mut self.items), std::mem::take(&mut self.total));
        let member = match is_list {
            true => Member::List { items, total },
            false => Member::Whole(self.encoder.encode(value)?),
        };
        self.members.push((self.key.take().unwrap_or_default(), member));
        Ok(())
    }

    fn end(self) -> Result<()> {
        Ok(())
    }
}

impl<E: Encoder> SerializeSeq for &mut Splitter<'_, E> {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
        if self.wanted.contains(&self.total) {
            self.items.push(self.encoder.encode(item)?);
        }
        self.total += 1;
        Ok(())
    }

    fn end(self) -> Result<()> {
        Ok(())
    }
}

/// Implements methods of [`Serializer`] that fail, which is how a member shows that it is no list.
macro_rules! refuse {
    ($ok:ty: $($method:ident$(<$value:ident>)?($($argument:ty),*)),* $(,)?) => {$(
        fn $method$(<$value: Serialize + ?Sized>)?(self, $(_: $argument),*) -> Result<$ok> {
            Err(Error::custom("it is not a list"))
        }
    )*};
}

type Never = Impossible<(), Error>;

impl<E: Encoder> Serializer for &mut Splitter<'_, E> {
    type Ok = ();
    type Error = Error;
    type SerializeMap = Self;
    type SerializeSeq = Self;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;

    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        if self.key.is_none() { Ok(self) } else { Err(Error::custom("it is not a list")) }
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self> {
        Ok(self)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }

    refuse! { ():
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64),
        serialize_f32(f32), serialize_f64(f64), serialize_bool(bool), serialize_char(char),
        serialize_str(&str), serialize_bytes(&[u8]), serialize_none(), serialize_unit(),
        serialize_unit_struct(&str), serialize_unit_variant(&str, u32, &str),
        serialize_newtype_struct<T>(&str, &T), serialize_newtype_variant<T>(&str, u32, &str, &T),
    }
    refuse! { Never:
        serialize_struct(&str, usize), serialize_struct_variant(&str, u32, &str, usize),
        serialize_tuple(usize), serialize_tuple_struct(&str, usize),
        serialize_tuple_variant(&str, u32, &str, usize),
    }
}
