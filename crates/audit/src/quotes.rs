//! Finds the end of a quoted text. Most are so short that calling `memchr` costs more than this.

const ONES: u64 = u64::MAX / 255;

#[inline(always)]
pub(crate) fn quote_or_backslash(bytes: &[u8], quote: u8) -> Option<usize> {
    first_of(bytes, quote, 0)
}

/// It also stops at a control character, which JSON forbids there.
#[inline(always)]
pub(crate) fn end_of_plain_json(bytes: &[u8]) -> Option<usize> {
    first_of(bytes, b'"', b' ')
}

/// A quote, a backslash, or a byte below `least`. Eight are tried at once.
#[inline(always)]
fn first_of(bytes: &[u8], quote: u8, least: u8) -> Option<usize> {
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (below(word, least) | equal(quote) | equal(b'\\')) & (ONES << 7);
        if found != 0 {
            return Some(8 * number + found.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * words.len() + rest.iter().position(|&it| it < least || it == quote || it == b'\\')?)
}
