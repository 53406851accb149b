use lineage_query::{
    Destination, ENDPOINTS, Format, MOST_ITEMS, Page, PagedText, PagedValues, Session,
};
use serde_json::{Value, json};

use crate::formats::demo_question;
use crate::shop::{self, SQL, Shop, ask, written};

fn paged(session: &Session, question: &str) -> PagedText {
    let mut pages = PagedText::new(0..usize::MAX);
    ask(session, question, Destination::PagedText(&mut pages)).unwrap();
    pages
}

fn page(pages: &PagedText, offset: usize, limit: usize) -> Value {
    serde_json::from_slice(&pages.page(Page { offset: Some(offset), limit: Some(limit) }).unwrap())
        .unwrap()
}

#[test]
fn every_paged_answer_is_the_commands_json_until_a_page_is_asked_for() {
    let shop = Shop::demo();
    let session = shop.newest();
    for question in ENDPOINTS.iter().filter(|it| it.is_paged).map(|it| demo_question(it.name)) {
        let (pages, whole) =
            (paged(&session, &question), written(&session, &question, Format::Json).unwrap());
        let unpaged: Value = serde_json::from_slice(&pages.page(Page::default()).unwrap()).unwrap();
        let (whole, second) = (serde_json::from_str::<Value>(&whole).unwrap(), page(&pages, 1, 2));
        assert_eq!(unpaged, whole, "{question}");
        for (key, member) in whole.as_object().unwrap() {
            match member.as_array().filter(|_| !["notes", "blockers"].contains(&&**key)) {
                Some(items) => {
                    assert_eq!(
                        second[key],
                        Value::from_iter(items.iter().skip(1).take(2).cloned())
                    );
                    assert_eq!(second["page"]["totals"][key], items.len(), "{question}: {key}");
                }
                None => assert_eq!(second[key], *member, "{question}: {key}"),
            }
        }

        let mut alone = PagedText::new(1..3);
        ask(&session, &question, Destination::PagedText(&mut alone)).unwrap();
        assert_eq!(page(&alone, 1, 2), second, "{question}");

        let mut values = PagedValues::new(1, 2);
        ask(&session, &question, Destination::PagedValues(&mut values)).unwrap();
        assert_eq!(
            [values.to_value(2), values.to_value(1)],
            [second, page(&pages, 1, 1)],
            "{question}"
        );
    }
}

#[test]
fn following_next_offset_gives_each_item_once() {
    let shop = Shop::new(SQL);
    let (session, question) = (shop.newest(), "lineage model=orders+");
    let (pages, mut nodes, mut next) = (paged(&session, question), Vec::new(), Some(0));
    while let Some(offset) = next {
        let page = page(&pages, offset as usize, 2);
        nodes.extend(page["nodes"].as_array().unwrap().clone());
        next = page["page"]["next_offset"].as_u64();
    }
    assert_eq!(nodes.len(), 3);
    assert_eq!(Value::from(nodes), shop::json(&session, question)["nodes"]);
}

#[test]
fn a_page_beyond_the_end_is_empty_and_still_has_the_totals() {
    let shop = Shop::new(SQL);
    let page = page(&paged(&shop.newest(), "lineage model=orders+"), usize::MAX, 5);
    assert_eq!([&page["nodes"], &page["page"]["next_offset"]], [&json!([]), &Value::Null]);
    assert_eq!(page["page"]["totals"], json!({"edges": 2, "nodes": 3}));
}

#[test]
fn a_list_that_is_too_long_is_paged_without_being_asked() {
    let columns = Vec::from_iter((0..=MOST_ITEMS).map(|it| format!("id as c{it}"))).join(", ");
    let shop = Shop::new(&format!("{SQL} create view wide as select {columns} from orders;"));
    let bytes = paged(&shop.newest(), "lineage model=orders+1 column=id").page(Page::default());
    let first: Value = serde_json::from_slice(&bytes.unwrap()).unwrap();
    assert_eq!(first["edges"].as_array().unwrap().len(), MOST_ITEMS);
    assert_eq!(first["page"]["next_offset"], MOST_ITEMS);
}

#[test]
fn a_page_passes_on_no_control_character() {
    let shop = Shop::new("create table t (\"a\u{9b}\" int); create view v as select * from t;");
    let pages = paged(&shop.newest(), "lineage model=t+ column=a\u{9b}");
    let bytes = pages.page(Page { offset: None, limit: Some(1) }).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert!(text.contains(r"a\u009b") && !text.contains('\u{9b}'), "{text}");
}
