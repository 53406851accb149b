//! Rewrites SQL that the parser rejects or misreads into forms that it takes.
//!
//! A rule looks at the tokens ahead and behind, and puts a replacement back to be read again. The
//! author's tokens keep their spans. New ones are empty, at the place where the rule applied.

mod common;
mod json_arguments;
mod pipe;
mod recursion;
mod row_pattern;
mod set_operator;
pub(crate) mod stream;
pub(super) mod types;

use super::token::{Tok, TokenExt};
use stream::Stream;

/// `own_rules` are the dialect's, which are tried before the shared ones.
pub(super) fn rewrite(mut stream: Stream, own_rules: fn(&mut Stream) -> bool) -> Vec<Tok> {
    while let Some(token) = stream.tokens.get(stream.next) {
        stream.here = token.bytes().start;
        if !(own_rules(&mut stream) || stream.common()) {
            stream.pass(1);
        }
    }
    stream.done
}
