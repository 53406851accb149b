use crate::warehouse::{BANK, warehouse};
use crate::{hops, refusal};

const STRUCTS: &str = "
    source raw.t: a, b, flag
    model built: s, s.x, s.in, s.in.y
    model passed: s, s.X, s.in, s.in.y
    model read: x, y, text
    raw.t.a -> built.s.x
    raw.t.b -> built.s.in.y
    raw.t.flag -> built.s indirect
    built.s -> passed.s fieldwise
    passed.s.X -> read.x
    passed.s.in.y -> read.y
    passed.s -> read.text transformation
";

#[test]
fn a_field_keeps_to_itself_downstream_until_the_struct_is_used_whole() {
    assert_eq!(
        hops(&warehouse(STRUCTS), "raw.t+ -c b"),
        [
            "built.s.in.y direct passed.s.in.y",
            "passed.s.in.y direct read.text",
            "passed.s.in.y direct read.y",
            "raw.t.b direct built.s.in.y",
        ]
    );
}

#[test]
fn a_field_keeps_to_itself_upstream_but_for_what_steers_the_whole_struct() {
    assert_eq!(
        hops(&warehouse(STRUCTS), "+read -c x"),
        [
            "built.s.x direct passed.s.X",
            "passed.s.X direct read.x",
            "raw.t.a direct built.s.x",
            "raw.t.flag indirect built.s.x",
        ]
    );
}

#[test]
fn a_struct_covers_its_fields() {
    let lineage = warehouse(STRUCTS);
    assert_eq!(
        hops(&lineage, "built+ -c s"),
        [
            "built.s direct passed.s",
            "passed.s direct read.text",
            "passed.s.X direct read.x",
            "passed.s.in.y direct read.y",
        ]
    );
    assert_eq!(
        hops(&lineage, "+passed -c S.IN --follow direct"),
        ["built.s.in direct passed.s.in", "raw.t.b direct built.s.in.y",]
    );
}

#[test]
fn a_field_that_the_other_struct_does_not_list_is_not_lost() {
    let lineage = warehouse(
        "model a: s, s.x\nmodel bare: s\nmodel other: s, s.y
         a.s -> bare.s fieldwise\na.s -> other.s fieldwise",
    );
    assert_eq!(hops(&lineage, "a+ -c s.x"), ["a.s.x direct bare.s", "a.s.x direct? other.s"]);
}

#[test]
fn letter_case_counts_only_when_it_must() {
    let lineage = warehouse("model a: Id, ID, Été\nmodel b: x, y\na.ID -> b.x\na.Été -> b.y");
    assert_eq!(hops(&lineage, "a+ -c \"ID\" -c éTÉ"), ["a.ID direct b.x", "a.Été direct b.y"]);
    assert_eq!(
        refusal(&lineage, "a+ -c id"),
        "`id` could be `Id` or `ID` in `a`; type it with the same letter case"
    );
}

#[test]
fn a_missing_column_is_denied_only_where_all_are_known() {
    let bank = warehouse(BANK);
    assert_eq!(
        refusal(&bank, "accounts+ -c tier -c acount_id"),
        "there is no column `acount_id` in `accounts`; did you mean `account_id`?"
    );
    assert!(refusal(&bank, "balances -c zebra").ends_with("the columns are `account_id`, `total`"));
    assert!(refusal(&bank, "scores -c zebra").contains("but there may be others"));
}
