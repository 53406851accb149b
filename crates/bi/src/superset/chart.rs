//! The columns and metrics that a chart's settings name.

use lineage_core::Subtype::{self, Aggregation, Filter, Identity, Sort};
use lineage_edit::yaml::Node;
use lineage_template::has_jinja;

use super::dataset::{metric_key, sql_formula};
use super::line_of;
use crate::json::unpacked;
use crate::outline::{Board, Formula, Need, Read, Source, Term};
use crate::words::is_among;

/// The types whose settings are all among those below.
const KNOWN_TYPES: &str = "ag-grid-table area bar big_number big_number_total box_plot bubble bubble_v2 bullet \
    cal_heatmap chord compare country_map dist_bar dual_line echarts_area echarts_timeseries echarts_timeseries_bar \
    echarts_timeseries_line echarts_timeseries_scatter echarts_timeseries_smooth echarts_timeseries_step funnel \
    gantt_chart gauge_chart graph_chart handlebars heatmap heatmap_v2 histogram histogram_v2 horizon line \
    mixed_timeseries paired_ttest para partition pie pivot_table pivot_table_v2 pop_kpi radar rose sankey sankey_v2 \
    sunburst sunburst_v2 table time_pivot time_table tree_chart treemap treemap_v2 waterfall word_cloud world_map";
/// With no `x_axis`, these have time along it.
const OVER_TIME: &str = "area bar big_number cal_heatmap compare dual_line horizon line mixed_timeseries paired_ttest rose time_pivot time_table";
/// These ignore an `x_axis` that is left from an earlier type, though they obey other such settings.
const WITHOUT_AXIS: &str = "big_number_total box_plot bubble_v2 funnel gauge_chart graph_chart histogram_v2 pie \
    pivot_table_v2 radar sankey_v2 sunburst_v2 table tree_chart treemap_v2 word_cloud";
const COLUMNS: &str = "x_axis groupby groupby_b groupbyRows groupbyColumns columns column all_columns all_columns_x all_columns_y \
    entity series source target source_category target_category start_time end_time y_axis tooltip_columns";
const METRICS: &str =
    "metrics metrics_b metric metric_2 secondary_metric percent_metrics x y size tooltip_metrics";
const SORTING_METRICS: &str =
    "timeseries_limit_metric timeseries_limit_metric_b series_limit_metric orderby";

/// The dataset that a chart or a filter queries, by its key.
#[derive(Clone, Copy)]
pub(super) struct Query<'a>(pub &'a str);

pub(super) fn read(root: &Node) -> Board {
    let (params, kind) =
        (root.get("params").map(unpacked).unwrap_or_default(), root.text_at("viz_type"));
    let (query, line) = (Query(root.text_at("dataset_uuid")), line_of(root, "slice_name"));
    // A table keeps the settings of the mode that it is not in.
    let has_modes = is_among(kind, "table ag-grid-table handlebars");
    let is_raw = match params.text_at("query_mode") {
        "" => !params.items_at("all_columns").is_empty(),
        mode => mode == "raw",
    };
    let (mut formulas, mut times) = (Vec::new(), Vec::new());
    for (key, value) in params.entries() {
        let key = key.text();
        let is_off = has_modes && is_raw != is_among(key, "all_columns order_by_cols");
        for item in value.items().iter().filter(|it| !it.is_null()) {
            formulas.extend(match key {
                "adhoc_filters" | "adhoc_filters_b" if is_placeholder(item) => {
                    times.extend(query.filter(item));
                    None
                }
                "adhoc_filters" | "adhoc_filters_b" => query.filter(item),
                "granularity_sqla" => {
                    let is_shown = (is_among(kind, OVER_TIME) || kind.starts_with("echarts_"))
                        && params.get("x_axis").is_none();
                    let is_open =
                        !is_shown && matches!(params.text_at("time_range"), "" | "No filter");
                    let own = query.column(key, item, if is_shown { Identity } else { Filter });
                    times.extend(own.clone().filter(|_| is_open));
                    own.filter(|_| !is_open)
                }
                _ if is_off => None,
                "x_axis" if is_among(kind, WITHOUT_AXIS) => None,
                "order_by_cols" => {
                    unpacked(item).items().first().and_then(|it| query.column(key, it, Sort))
                }
                "id" | "parent" | "name" if kind == "tree_chart" => {
                    query.column(key, item, Identity)
                }
                _ if is_among(key, COLUMNS) => query.column(key, item, Identity),
                _ if is_among(key, METRICS) => query.metric(key, item, Identity),
                _ if is_among(key, SORTING_METRICS) => query.metric(key, item, Sort),
                _ => None,
            });
        }
    }
    let dataset = Source::Dataset(query.0.into());
    let mut terms = vec![Term(Filter, Read::Rows(dataset.clone()))];
    if !is_among(kind, KNOWN_TYPES) {
        terms.push(Term::unknown(format!(
            "its type `{kind}` is not known, so it may use any column"
        )));
        terms.extend(
            [dataset, Source::Behind(query.0.into())]
                .map(|it| Term(Identity, Read::All(it, Need::Unsure))),
        );
    }
    formulas.push(Formula::new(format!("viz_type: {kind}"), line_of(root, "viz_type"), terms));
    Board {
        description: root.text_at("description").into(),
        dataset: query.0.into(),
        times,
        ..Board::chart(root.text_at("uuid").into(), root.text_at("slice_name"), line, formulas)
    }
}

/// It filters nothing, until a dashboard gives it a range.
fn is_placeholder(filter: &Node) -> bool {
    filter.text_at("operator") == "TEMPORAL_RANGE"
        && matches!(filter.text_at("comparator"), "" | "No filter")
}

impl Query<'_> {
    fn named(self, setting: &str, name: &Node, term: Term) -> Formula {
        Formula::new(format!("{setting}: {}", name.text()), name.line, [term])
    }

    pub fn column(self, setting: &str, item: &Node, how: Subtype) -> Option<Formula> {
        let name = item.get("sqlExpression").or(item.get("column_name")).unwrap_or(item);
        Some(match name.text() {
            "" => return None,
            text if has_jinja(text) => sql_formula(self.0, name, how),
            text => {
                self.named(setting, name, Term(how, Read::FieldOrSql(self.0.into(), text.into())))
            }
        })
    }

    pub fn metric(self, setting: &str, item: &Node, how: Subtype) -> Option<Formula> {
        let column = item.get("column").and_then(|it| it.get("column_name"));
        match (item.text_at("expressionType"), item.get("sqlExpression"), column) {
            ("SQL", Some(sql), _) | (_, Some(sql), None) => Some(sql_formula(self.0, sql, how)),
            (.., Some(column)) => {
                let term = Term(Aggregation, Read::FieldOrSql(self.0.into(), column.text().into()));
                Some(Formula::new(
                    format!("{}({})", item.text_at("aggregate"), column.text()),
                    column.line,
                    [term.through(how)],
                ))
            }
            _ if item.text().is_empty() => None,
            _ => Some(self.named(
                setting,
                item,
                Term::column(how, Source::Dataset(self.0.into()), &metric_key(item.text())),
            )),
        }
    }

    /// Superset passes over a filter on a column that its dataset does not list.
    pub fn filter(self, item: &Node) -> Option<Formula> {
        if item.text_at("expressionType") == "SQL" {
            return Some(sql_formula(self.0, item.get("sqlExpression")?, Filter));
        }
        let subject = item.get("subject")?;
        if subject.is_mapping() {
            return self.column("filter", subject, Filter);
        }
        let read = Read::Column(
            vec![Source::Dataset(self.0.into())],
            subject.text().into(),
            Need::IfListed,
        );
        Some(self.named("filter", subject, Term(Filter, read)))
    }
}
