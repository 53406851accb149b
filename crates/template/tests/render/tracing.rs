//! What a render records of where its output came from.

use lineage_template::{Origin, Source};

use crate::project::{check, render};

/// Brackets what was copied from a string in the node, after checking that it is a copy.
fn copied(text: &str) -> String {
    let sql = render(text).sql;
    let piece = |(span, origin): (lineage_core::Span, _)| match origin {
        Origin::String(Source::Node, at) => {
            assert!(
                text[at as usize..].to_lowercase().starts_with(&span.of(&sql.text).to_lowercase())
            );
            format!("<{}>", span.of(&sql.text))
        }
        _ => span.of(&sql.text).to_owned(),
    };
    sql.runs().map(piece).collect()
}

#[test]
fn origins_survive_string_operations() {
    check(
        &[
            (
                "{{ 'a' ~ 1 }} {{ 'b' + 'c' }} {{ ['d', 'e'] | join(', ') | upper }}",
                "<a>1 <b><c> <D><, ><E>",
            ),
            (
                "{{ ' a,b '.strip().split(',')[1] }} {{ 'abc'[1:] }} {{ 'abc' | replace('b', 1) }}",
                "<b> <bc> <a>1<c>",
            ),
            (
                "{{ 'x{}'.format('a') }} {{ 'y%s' % 'b' }} {{ adapter.quote(listed('c')[0]) }}",
                "<x><a> <y><b> \"<c>\"",
            ),
            (r"{{ 'a\nb' | indent(1) }}", "<a>\n <b>"),
            ("{% do 1 %}{% if true: %}{{ 'a' }}{% endif %}", "<a>"),
        ],
        copied,
    );
}

#[test]
fn other_text_names_its_source() {
    let text = "ab{{ var('region') }}{{ this }}{{ get_columns_in_relation(ref('orders'))[0].name }}{{ test_same(1) }}";
    let rendered = render(text);
    let origins: Vec<_> = rendered.sql.runs().map(|it| it.1).take(5).collect();
    let expected = [
        Origin::Text(Source::Node, 0),
        Origin::Text(Source::Var(1), 0),
        Origin::Table,
        Origin::Column(2),
        Origin::String(Source::Macro(2), 26),
    ];
    assert_eq!(origins, expected);
    assert_eq!(rendered.sql.origin_at(3), Origin::Text(Source::Var(1), 1));
    assert_eq!(rendered.sources, [Source::Macro(2), Source::Var(1)]);
}

#[test]
fn writes_bodies_and_queries_have_whole_tags() {
    let text = "a{%- if run_query('q') -%} {{- (1) }}{% else %}{% set b = 1 %}c{% endif %}\
        {% if target.type == 'x' %}d{% endif %}{% call statement('s') %}r{% endcall %}";
    let rendered = render(text);
    let writes: Vec<_> =
        rendered.writes.iter().map(|it| (it.start, it.span.of(text), it.is_in_block)).collect();
    assert_eq!(writes[..2], [(0, "a", false), (1, "{{- (1) }}", true)]);
    let bodies: Vec<_> = rendered.bodies.iter().map(|it| (it.1.of(text), it.2)).collect();
    assert_eq!(bodies, [("{{- (1) }}", true), ("{% set b = 1 %}c", false)]);
    let queries: Vec<_> = rendered.queries.iter().map(|it| (&*it.0.text, it.1.of(text))).collect();
    assert_eq!(
        queries,
        [("q", "{%- if run_query('q') -%}"), ("r", "{% call statement('s') %}r{% endcall %}")]
    );
}

#[test]
fn an_error_has_the_chain_of_macros() {
    let error = render("ab {{ broken() }}").error.unwrap();
    assert_eq!(
        (error.trace.clone(), error.is_ours()),
        (vec![(Source::Node, 6), (Source::Macro(1), 23)], false)
    );
    assert_eq!(render("a\n{{ 1 + }}").error.unwrap().trace, [(Source::Node, 2)]);
}
