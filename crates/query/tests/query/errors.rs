use lineage_query::{Error, ErrorKind, Format, Options, Session};

use crate::shop::{SQL, Shop, written};

fn error(session: &Session, question: &str) -> Error {
    written(session, question, Format::Json).unwrap_err()
}

#[test]
fn a_misspelt_name_comes_with_what_may_have_been_meant() {
    let shop = Shop::new(SQL);
    for (question, meant) in
        [("lineage model=ordres", "orders"), ("impact model=paid column=amonut", "amount")]
    {
        let error = error(&shop.newest(), question);
        assert_eq!(error.kind(), ErrorKind::Name, "{error}");
        assert!(error.suggestions().iter().any(|it| it.ends_with(meant)), "{error}");
    }
}

#[test]
fn a_bad_parameter_is_named_without_the_dashes_of_a_flag() {
    let shop = Shop::new(SQL);
    for (question, words) in [
        ("lineage models=paid", "`lineage` has no parameter `models`"),
        ("lineage model=paid follow=sideways", "invalid value 'sideways' for 'follow"),
        ("check strict=maybe", "`strict` must be true or false, not `maybe`"),
        ("diff after=1", "the parameter `before` is required"),
    ] {
        let error = error(&shop.newest(), question);
        assert_eq!(error.kind(), ErrorKind::Parameter, "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn without_logs_nothing_is_called_unused() {
    let shop = Shop::new(SQL);
    for question in ["stale", "usage"] {
        assert_eq!(error(&shop.newest(), question).kind(), ErrorKind::MissingInput);
    }
}

#[test]
fn an_anonymized_account_cannot_be_guessed_by_ignoring_it() {
    let shop = Shop::new(SQL);
    let options = Options { anonymizes: true, ..Options::default() };
    let session = Session::at(&shop.store, "latest", &options).unwrap();
    assert!(error(&session, "usage ignore_user=ann").to_string().contains("users are anonymized"));
}
