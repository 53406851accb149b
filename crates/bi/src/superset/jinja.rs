//! Turns SQL with Superset's Jinja into plain SQL, once for each branch. Nothing is run.

use lineage_core::Dialect;
use lineage_template::{Kind, Language, Piece, called_names, has_jinja, pieces};

/// These give a value, and never the name of a column.
const VALUES: &str = "filter_values get_filters url_param current_username current_user_id current_user_email \
    current_user_roles current_user_rls_rules cache_key_wrapper get_time_filter where_in to_datetime join \
    replace lower upper default length strftime isoformat get format int tojson map list first last";
const MOST_BRANCHES: usize = 16;

#[derive(Default)]
pub(super) struct Rendered {
    pub branches: Vec<String>,
    /// The saved metrics that it takes in.
    pub metrics: Vec<String>,
    /// Why it may read more than its branches show.
    pub doubt: Option<String>,
    /// It selects from a dataset by a number, which no export has.
    pub has_other_dataset: bool,
    /// The variables that it sets to words, each of which may be a column's name.
    named: Vec<String>,
}

pub(super) fn render(template: &str) -> Rendered {
    let mut rendered = Rendered::default();
    if !has_jinja(template) {
        rendered.branches.push(template.into());
        return rendered;
    }
    let pieces = pieces(template, Language::Jinja);
    let has_word =
        |it: &&Piece| matches!(it.keyword(), "set" | "for") && it.strings().any(Dialect::is_word);
    let is_plain = |it: &&Piece| called_names(&format!("{{{{ {} }}}}", it.code())).next().is_none();
    let variables = pieces.iter().filter(has_word).filter(is_plain);
    rendered
        .named
        .extend(variables.filter_map(|it| Some(it.code().split([' ', '=', ',']).nth(1)?.into())));
    // Each alternative is taken once, with the conditions around it, and the first of every other.
    let others = (0..pieces.len()).filter(|&it| matches!(pieces[it].keyword(), "elif" | "else"));
    let (arms, starts) = arms(&pieces);
    for (count, wanted) in [None].into_iter().chain(others.map(Some)).enumerate() {
        if count == MOST_BRANCHES {
            rendered.doubt = Some(format!("its Jinja has more than {MOST_BRANCHES} branches"));
            break;
        }
        let chosen = Vec::from_iter(std::iter::successors(wanted, |&it| arms[starts[it]]));
        let sql = rendered.branch(&pieces, |arm| {
            chosen
                .iter()
                .find(|&&it| starts[it] == starts[arm])
                .map_or(starts[arm] == arm, |&it| it == arm)
        });
        rendered.branches.extend((!rendered.branches.contains(&sql)).then_some(sql));
    }
    rendered
}

/// For each piece: the `if`, `elif` or `else` that it is under, and the tag that opens its own block.
fn arms(pieces: &[Piece]) -> (Vec<Option<usize>>, Vec<usize>) {
    let (mut open, mut arms, mut starts) = (Vec::<(usize, usize)>::new(), Vec::new(), Vec::new());
    for (position, piece) in pieces.iter().enumerate() {
        arms.push(open.last().map(|it| it.1));
        match (piece.keyword(), open.last_mut()) {
            ("if" | "for", _) => open.push((position, position)),
            ("elif" | "else", Some(block)) => block.1 = position,
            ("endif" | "endfor", _) => _ = open.pop(),
            _ => {}
        }
        starts.push(open.last().map_or(position, |it| it.0));
    }
    (arms, starts)
}

impl Rendered {
    fn branch(&mut self, pieces: &[Piece], is_taken: impl Fn(usize) -> bool) -> String {
        let (mut sql, mut taken) = (String::new(), Vec::new());
        for (position, piece) in pieces.iter().enumerate() {
            match (piece.kind, piece.keyword()) {
                (_, "if" | "for") => taken.push(is_taken(position)),
                (_, "elif" | "else") => {
                    taken.last_mut().into_iter().for_each(|it| *it = is_taken(position))
                }
                (_, "set") if piece.text.contains('=') => {}
                (_, "set" | "macro" | "call") => taken.push(false),
                (_, "endif" | "endfor" | "endset" | "endmacro" | "endcall") => _ = taken.pop(),
                _ if taken.contains(&false) => {}
                (Kind::Text, _) => sql += piece.text,
                (Kind::Expression, _) => sql += &self.expression(piece, &sql),
                (Kind::Statement, _) => {}
            }
        }
        sql
    }

    fn expression(&mut self, piece: &Piece, before: &str) -> String {
        let code = piece.code();
        if before.matches('\'').count() % 2 == 1 {
            return String::new();
        }
        if code.starts_with("metric(") && !code.contains(',') {
            self.metrics.extend(piece.strings().map(String::from));
            return "null".into();
        }
        let previous = before
            .trim_end()
            .rsplit(|it: char| !it.is_alphanumeric() && it != '_')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let call = format!("{{{{ {code} }}}}");
        let unknown = called_names(&call)
            .find(|it| !VALUES.split(' ').any(|known| it.rsplit('.').next() == Some(known)));
        // Where a whole value stands by itself, a parameter may as well name a column or a table.
        let may_be_name = matches!(
            &*previous,
            "select" | "from" | "join" | "by" | "where" | "having" | "on" | "when"
        ) || (matches!(&*previous, "and" | "or")
            && !before
                .to_lowercase()
                .rsplit("where")
                .next()
                .is_some_and(|it| it.contains("between")))
            || self.named.iter().any(|it| it == piece.first_word())
            || before.ends_with(['.', '_', '"', '`']);
        self.has_other_dataset |= code.starts_with("dataset(");
        if unknown.is_some() || may_be_name {
            self.doubt = Some(format!(
                "the output of `{}` in its Jinja is not known",
                unknown.unwrap_or(piece.first_word())
            ));
        }
        // A macro is most often given the columns that it reads.
        let columns =
            Vec::from_iter(piece.strings().filter(|it| unknown.is_some() && Dialect::is_word(it)));
        match &*previous {
            _ if before.ends_with(['.', '_', '"', '`']) => "jinja".into(),
            "in" => "(null)".into(),
            "from" | "join" => "jinja.unknown".into(),
            _ if !columns.is_empty() => format!("coalesce({}, null)", columns.join(", ")),
            _ => "null".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_branch_is_taken_once() {
        let template = "a{% if x %}b{% else %}c{% if y %}d{% elif z %}e{% endif %}{% endif %} in {{ filter_values('f') | where_in }}";
        let rendered = render(template);
        assert_eq!(rendered.branches, ["ab in (null)", "acd in (null)", "ace in (null)"]);
        assert_eq!(rendered.doubt, None);
    }

    #[test]
    fn what_may_be_a_name_is_in_doubt() {
        assert!(render("select {{ url_param('c') }} from t").doubt.is_some());
        assert!(render("{% set c = 'cost' %}select a from t where 0 < {{ c }}").doubt.is_some());
        assert!(
            render("select a {% for c in ['x'] %}, {{ c }}{% endfor %} from t").doubt.is_some()
        );
        assert_eq!(
            render("select a from {{ dataset(4) }}").branches,
            ["select a from jinja.unknown"]
        );
        assert!(render("select a, {{ label('b') }} from t").doubt.is_some());
        assert!(
            render("select a from t where b = '{{ label('b') }}' and c > {{ from_dttm }}")
                .doubt
                .is_none()
        );
    }
}
