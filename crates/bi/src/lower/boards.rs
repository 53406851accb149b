//! Makes a node of each dashboard and saved chart.

use lineage_core::BreakageCause::MissingInput;
use lineage_core::usage::Time;
use lineage_core::{NodeKind, TableName};
use rayon::prelude::*;

use super::Lowering;
use super::terms::Binder;
use crate::link_error::Line;
use crate::model::{Chart, Dashboard, Need, Node, Part, Visits};
use crate::outline::{Board, Read, Source, Tile};

impl Lowering<'_> {
    pub fn dashboards(&self) -> Vec<Dashboard> {
        self.boards
            .par_iter()
            .enumerate()
            .map(|(position, &(file, own))| self.dashboard(position, file, own))
            .collect()
    }

    fn board_node(&self, position: usize) -> usize {
        self.context.first_node() + self.datasets.len() + position
    }

    fn dashboard(&self, position: usize, file: usize, own: &Board) -> Dashboard {
        let kind = if own.is_chart { NodeKind::Chart } else { NodeKind::Dashboard };
        let mut node = Node::new(
            self.info(kind, &own.name, &own.description),
            &own.name,
            Line { file, number: own.line },
        );
        let stated =
            self.settings.get(&self.files[file].project).into_iter().flat_map(|it| &it.logged_ids);
        let ids = stated.filter(|it| *it.1 == own.name).map(|it| it.0).chain(&own.logged_ids);
        node.info.aliases = ids.map(|it| TableName::new([self.tool.key(), it])).collect();
        node.visits = own.viewed.map(|(last, until)| Visits {
            last,
            fields: Vec::new(),
            span: (Time(0), until),
        });
        let charts = Vec::from_iter(own.tiles.iter().map(|it| self.chart(&mut node, it)));
        // A saved chart's first part stands for all the others, for the dashboards that show it.
        if own.is_chart {
            let count: usize = charts.iter().map(|it| it.parts.len()).sum();
            let need = |part| Need {
                node: self.board_node(position),
                part,
                line: node.line,
                is_pasted: false,
            };
            let (title, needs) = (
                format!("the {} `{}`", self.tool.noun(NodeKind::Chart), own.name),
                (1..=count).map(need).collect(),
            );
            node.parts.push(Part { title, needs, is_quiet: true, ..Part::default() });
        }
        Dashboard { node, charts }
    }

    fn chart(&self, node: &mut Node, tile: &Tile) -> Chart {
        let line = Line {
            file: (node.line.file + tile.part).min(self.files.len() - 1),
            number: tile.line,
        };
        let position =
            tile.chart.as_ref().and_then(|key| self.find(&self.board_keys, line.file, key));
        let position = position.filter(|&it| self.boards[it].1.is_chart);
        let saved = position.map(|it| self.boards[it].1);
        let title =
            saved.filter(|_| tile.title.is_empty()).map_or(&tile.title, |it| &it.name).clone();
        let saved_chart = position.map(|it| self.board_node(it));
        let mut chart =
            Chart { title, is_filter: tile.is_filter, line, saved_chart, ..Chart::default() };
        if let Some(shown) = saved_chart {
            node.take_rows(shown);
            let needs = vec![Need { node: shown, part: 0, line, is_pasted: false }];
            chart.parts.push(Part { needs, ..Part::default() });
        } else if tile.chart.is_some() {
            chart.error = Some(line.error(
                MissingInput,
                format!("its {} was not ingested", self.tool.noun(NodeKind::Chart)),
            ));
        }
        let times = saved.filter(|_| tile.has_time_filter).map_or(&[][..], |it| &it.times);
        let times = Vec::from_iter(
            times.iter().map(|it| crate::outline::Formula { line: tile.line, ..it.clone() }),
        );
        for formula in tile.formulas.iter().chain(&times) {
            let (dataset, field) =
                formula.terms.iter().find_map(|it| self.subject(line.file, &it.1)).unzip();
            let mut part = Part {
                title: "one of its fields".into(),
                dataset,
                field,
                tells_cause: true,
                ..Part::default()
            };
            let shown = saved.map_or("", |it| &it.dataset);
            chart.uses.extend(
                Binder { lowering: self, file: line.file, node, part: &mut part, own: None, shown }
                    .bind(formula),
            );
            // A field that is used twice breaks the chart once.
            match chart.parts.iter_mut().find(|it| {
                it.tells_cause && (&it.dataset, &it.field) == (&part.dataset, &part.field)
            }) {
                Some(known) => {
                    known.note(part.error);
                    known.needs.extend(part.needs);
                }
                None => chart.parts.push(part),
            }
        }
        chart
    }

    /// The dataset and the field that a read names.
    fn subject(&self, file: usize, read: &Read) -> Option<(String, String)> {
        let of_dataset = |key: &str, name: &str| {
            let position = self.find(&self.dataset_keys, file, key)?;
            let found = self.columns[position].get()?.find(name).map(|it| it.0.to_string());
            Some((self.datasets[position].1.name.clone(), found.unwrap_or_else(|| name.into())))
        };
        match read {
            Read::Column(sources, name, _) => match sources.first()? {
                Source::Dataset(key) => of_dataset(key, name),
                Source::Group(start) => {
                    let has_it = |key: &&str| {
                        self.find(&self.dataset_keys, file, key)
                            .and_then(|it| self.columns[it].get()?.find(name))
                            .is_some()
                    };
                    of_dataset(self.group(start).find(has_it)?, name)
                }
                Source::Table(_, table) => Some((table.table().into(), name.clone())),
                _ => None,
            },
            Read::FieldOrSql(key, name) => of_dataset(key, name),
            Read::Sql(Source::Behind(key), branches) => of_dataset(key, branches.first()?),
            _ => None,
        }
    }
}
