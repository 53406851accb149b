//! Fingerprints a piece of SQL: its tokens, with what each name means in the place of the name.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use sqlparser::ast::Ident;
use sqlparser::tokenizer::{Token, Word};

use super::respelling::respelled;
use crate::capabilities::Capabilities;
use crate::name::is_among;
use crate::syntax::printed_tokens;
use crate::{Fingerprint, Identities, Scalar};

/// Words that may be left out.
const NOISE: &str = "as inner outer asc";
/// A printed tree may spell or place these otherwise than the text did.
const RESPELLED: [&str; 8] = ["(", ")", ",", ";", ".", "<>", "=", "=="];

pub(super) type Path = Vec<String>;

/// Something that a piece of SQL was found to use.
#[derive(Clone)]
pub(super) enum Input {
    /// A column, by the path that was written for it.
    Named(Path, Fingerprint),
    /// A subquery has no path. `whole` is of its columns too.
    Table { path: Option<Path>, rows: Fingerprint, whole: Fingerprint },
    /// A table's alias, which does not count.
    Alias(Path),
    /// Its tokens do not say what it is, as with the key of a NATURAL JOIN.
    Unnamed(Fingerprint),
}

pub(super) struct Fingerprinter<'a> {
    pub identities: &'a dyn Identities,
    pub dialect: &'a Capabilities,
    /// What the pieces that are being resolved have used so far.
    pub inputs: Vec<Input>,
    /// The names of the warehouse's tables.
    pub tables: Vec<Input>,
    /// Something has no fingerprint of its own.
    pub is_coarse: bool,
    pub select: SelectShape,
}

/// What the fingerprint of one SELECT needs to know about its parts.
#[derive(Default)]
pub(super) struct SelectShape {
    /// Its FROM has more than one table.
    pub is_joined: bool,
    /// How many of its tables have been numbered.
    pub ranges: usize,
    pub has_aggregate: bool,
    /// The item being resolved calls a function that we do not know, and so may aggregate.
    pub calls_unknown: bool,
    /// The names of such functions.
    pub possible_aggregates: Vec<Fingerprint>,
    /// An item reads a column row by row, so no other can aggregate without a GROUP BY.
    pub has_row_item: bool,
    /// The fingerprints of the items that look at other rows than their own.
    pub over_rows: Vec<Fingerprint>,
    pub volatile: Vec<Fingerprint>,
    pub group_keys: Vec<Option<Fingerprint>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Piece {
    /// Names that dots join, or a keyword.
    Words(Path),
    Text(String),
    Sign(String),
}

impl Piece {
    fn is(&self, texts: &[&str]) -> bool {
        match self {
            Self::Words(path) => {
                matches!(&path[..], [word] if texts.iter().any(|it| it.eq_ignore_ascii_case(word)))
            }
            Self::Sign(sign) => texts.contains(&&**sign),
            Self::Text(_) => false,
        }
    }
}

impl<'a> Fingerprinter<'a> {
    pub fn new(identities: &'a dyn Identities, dialect: &'a Capabilities) -> Self {
        let (inputs, tables, is_coarse, select) = Default::default();
        Self { identities, dialect, inputs, tables, is_coarse, select }
    }

    pub fn path(&self, idents: &[Ident]) -> Path {
        idents.iter().flat_map(|it| self.words(&it.value, it.quote_style.is_some())).collect()
    }

    fn words(&self, text: &str, is_quoted: bool) -> Path {
        let text = match self.dialect.names.case_matters {
            true => self.dialect.stored_name(text, is_quoted).into_owned(),
            false => text.to_lowercase(),
        };
        self.dialect.id.parts_within(&text).map(Into::into).collect()
    }

    fn pieces(&self, sql: &str) -> Vec<Piece> {
        let Some(tokens) = printed_tokens(sql, self.dialect) else {
            return vec![Piece::Text(sql.into())];
        };
        let mut pieces = Vec::new();
        for token in respelled(tokens) {
            let piece = match (token, &mut pieces[..]) {
                (Token::Word(word), [.., Piece::Words(path), Piece::Sign(dot)]) if dot == "." => {
                    path.extend(self.words(&word.value, word.quote_style.is_some()));
                    pieces.pop();
                    continue;
                }
                (Token::Word(it), [.., Piece::Sign(sign)])
                    if sign == "::"
                        && let Some(ty) = self.plain_type(&it) =>
                {
                    Piece::Words(vec![format!("{ty:?}")])
                }
                (Token::Word(it), _) if it.quote_style.is_none() && is_among(&it.value, NOISE) => {
                    continue;
                }
                (Token::Word(word), _) => {
                    Piece::Words(self.words(&word.value, word.quote_style.is_some()))
                }
                (Token::SingleQuotedString(text) | Token::DoubleQuotedString(text), _) => {
                    Piece::Text(text)
                }
                (other, _) => Piece::Sign(other.to_string()),
            };
            pieces.push(piece);
        }

        pieces
    }

    /// The type that a word names, if all its names mean just the same.
    fn plain_type(&self, word: &Word) -> Option<Scalar> {
        let ty = Scalar::parse(&word.value, self.dialect.id).filter(|_| word.quote_style.is_none());
        ty.filter(|it| it.is_number() || *it == Scalar::Boolean)
    }

    fn plain(&self, piece: &Piece) -> Fingerprint {
        match piece {
            Piece::Words(path) if path.len() > 1 => {
                Fingerprint::of(self.identities.text(&path.join(".")))
            }
            Piece::Text(text) => Fingerprint::of(('\'', self.identities.text(text))),
            other => Fingerprint::of(other),
        }
    }

    pub fn fingerprint_since(&self, first_input: usize, sql: &str) -> Fingerprint {
        self.fingerprint(sql, self.inputs.get(first_input..).unwrap_or_default())
    }

    /// `inputs` are what the SQL used, in order.
    pub fn fingerprint(&self, sql: &str, inputs: &[Input]) -> Fingerprint {
        let (mut named, mut unnamed) =
            (FxHashMap::<&[String], Vec<Fingerprint>>::default(), Vec::new());
        let (mut subqueries, mut aliases) = (VecDeque::new(), Vec::new());
        for each in inputs {
            match each {
                Input::Named(path, fingerprint)
                | Input::Table { path: Some(path), whole: fingerprint, .. } => {
                    let meanings = named.entry(path).or_default();
                    meanings.extend((!meanings.contains(fingerprint)).then_some(fingerprint));
                }
                Input::Table { path: None, whole, .. } => subqueries.push_back(*whole),
                Input::Alias(name) => aliases.push(Piece::Words(name.clone())),
                Input::Unnamed(fingerprint) => unnamed.push(*fingerprint),
            }
        }
        let pieces = self.pieces(sql);
        let ends = subquery_ends(&pieces);
        let knows_subqueries = ends.len() == subqueries.len();
        let (mut parts, mut unseen, mut at) = (Vec::new(), named.clone(), 0);
        let mut may_be_alias = false;
        while let Some(piece) = pieces.get(at) {
            at += 1;
            let is_call = pieces.get(at).is_some_and(|it| it.is(&["("]));
            let meaning = match piece {
                Piece::Words(path) if !is_call => (1..=path.len())
                    .rev()
                    .find_map(|length| Some((path.split_at(length), named.get(&path[..length])?))),
                _ => None,
            };
            if let Some(alias) = aliases.iter().position(|it| may_be_alias && it == piece) {
                aliases.swap_remove(alias);
                may_be_alias = false;
            } else if let Some(&end) = ends.get(&(at - 1)).filter(|_| knows_subqueries) {
                parts.extend(subqueries.pop_front());
                (at, may_be_alias) = (end, true);
            } else if let Some(((path, fields), meanings)) = meaning {
                unseen.remove(path);
                parts.push(Fingerprint::from_all(
                    meanings.iter().copied().chain(fields.iter().map(Fingerprint::of)),
                ));
                may_be_alias = true;
            } else {
                parts.push(self.plain(piece));
                may_be_alias = piece.is(&[")"]);
            }
        }
        // A query that only passes on the rows of one table has that table's.
        if pieces.first().is_some_and(|it| it.is(&["select"]))
            && pieces.get(1).is_some_and(|it| it.is(&["from"]))
        {
            parts.drain(..2);
        }
        let unseen =
            (!unseen.is_empty()).then(|| Fingerprint::from_set(unseen.into_values().flatten()));
        Fingerprint::from_all(parts.into_iter().chain(subqueries).chain(unnamed).chain(unseen))
    }

    /// The tokens of `sql` that its printed tree lacks, such as those that the parser is spared.
    pub fn residue(&self, sql: &str, printed: &str) -> Fingerprint {
        let mut counts: BTreeMap<Piece, isize> = BTreeMap::new();
        for (text, sign) in [(sql, 1), (printed, -1)] {
            for piece in self.pieces(text).into_iter().filter(|it| !it.is(&RESPELLED)) {
                *counts.entry(piece).or_default() += sign;
            }
        }
        let lost = counts.iter().filter(|(_, count)| **count > 0);
        Fingerprint::from_set(lost.map(|(piece, count)| self.plain(piece).and(count)))
    }
}

/// For the bracket that opens each outermost subquery, the position after the one that closes it.
fn subquery_ends(pieces: &[Piece]) -> FxHashMap<usize, usize> {
    let (mut ends, mut open, mut depth) = (FxHashMap::default(), None, 0);
    for (at, piece) in pieces.iter().enumerate() {
        let starts_query =
            || pieces.get(at + 1).is_some_and(|it| it.is(&["select", "with", "from", "values"]));
        if piece.is(&["("]) && (open.is_some() || starts_query()) {
            (open, depth) = (open.or(Some(at)), depth + 1);
        } else if piece.is(&[")"]) && open.is_some() {
            depth -= 1;
            ends.extend(open.take_if(|_| depth == 0).map(|start| (start, at + 1)));
        }
    }
    ends
}
