//! Builds a valid `Lineage` from a sketch. The report's tests use it too.

use std::collections::{BTreeMap, HashMap};

use lineage_core::*;
use lineage_graph::TraceRequest;

pub const BANK: &str = "
    source raw.accounts: id, balance, status, note
    model staging/stg_accounts #pii: account_id, balance, status
    model core/accounts: account_id, balance, tier, version
    model marts/balances #daily: account_id, total
    model marts/report #daily #pii: account_id, label
    opaque marts/scores: score
    model marts/ranking: score
    test unique_accounts
    test not_null_accounts
    exposure board
    raw.accounts.id -> stg_accounts.account_id = id
    raw.accounts.balance -> stg_accounts.balance transformation = balance / 100
    raw.accounts.status -> stg_accounts.status = status
    raw.accounts.note -> stg_accounts mentioned = * except (note)
    stg_accounts.account_id -> accounts.account_id = account_id
    stg_accounts.balance -> accounts.balance = balance
    stg_accounts.balance -> accounts.tier indirect conditional = case when balance > 9 then 'gold' end
    stg_accounts.status -> accounts auxiliary filter = status = 'open'
    accounts.account_id -> balances.account_id = account_id
    accounts.account_id -> balances auxiliary group_by = account_id
    accounts.balance -> balances.total aggregation = sum(balance)
    accounts.account_id -> report.account_id = a.account_id
    accounts.tier -> report.label transformation = tier || total
    balances.total -> report.label transformation = tier || total
    accounts.account_id -> unique_accounts auxiliary group_by = account_id
    accounts.account_id -> not_null_accounts auxiliary filter = account_id is null
    balances -> scores
    scores.score -> ranking.score = score
    report -> board
";

/// A line is `KIND [folder/]name [#tag…][: columns]`, `from -> to [words] [= expression]`, or
/// `parent -> child` for a dependency without edges. `partial` and `opaque` are kinds of model.
pub fn warehouse(sketch: &str) -> Lineage {
    let lines = sketch.lines().map(str::trim).filter(|line| !line.is_empty());
    let (links, nodes): (Vec<_>, Vec<_>) = lines.partition(|line| line.contains(" -> "));
    let mut nodes: Vec<_> = nodes.into_iter().map(node).collect();
    nodes.sort_by(|(a, _), (b, _)| a.info.id.cmp(&b.info.id));

    let mut lineage = LineageRows::default();
    let mut places: HashMap<String, (NodeId, Option<ColumnId>)> = HashMap::new();
    for (id, (mut node, paths)) in (0..).map(NodeId).zip(nodes) {
        let (label, start) = (&node.info.label, lineage.columns.len() as u32);
        places.entry(label.clone()).or_insert((id, None));
        for (column, path) in (start..).map(ColumnId).zip(paths) {
            let (parent, name) = match path.rsplit_once('.') {
                Some((outer, name)) => (places[&format!("{label}.{outer}")].1, name),
                None => (None, path),
            };
            places.insert(format!("{label}.{path}"), (id, Some(column)));
            lineage.columns.push(Column {
                node: id,
                parent,
                name: name.into(),
                ..Column::default()
            });
        }
        node.columns = start..lineage.columns.len() as u32;
        lineage.nodes.push(node);
    }

    let mut dependencies: BTreeMap<_, Dependency> = BTreeMap::new();
    for link in links {
        let (link, expression) = link.split_once(" = ").unwrap_or((link, ""));
        let words: Vec<_> = link.split(' ').collect();
        let ((parent, from), (child, to_column)) = (places[words[0]], places[words[2]]);
        let flags = &words[3..];
        let stated = flags.iter().find_map(|word| word.parse().ok());
        let role = stated.or(from.map(|_| Role::Direct));
        let takes_rows = !flags.contains(&"no_rows");
        let new = Dependency { is_declared: true, parent, child, role, takes_rows };
        let known = dependencies.entry((child, parent)).or_insert(new);
        known.role = known.role.min(role);
        if let (Some(from), Some(role)) = (from, role) {
            let subtype = flags.iter().find_map(|word| word.parse().ok());
            lineage.edges.push(Edge {
                key_flow: Default::default(),
                from,
                to_node: child,
                to_column,
                role,
                subtype: subtype.or((role == Role::Direct).then_some(Subtype::Identity)),
                mask: Mask::Plain,
                fieldwise: flags.contains(&"fieldwise"),
                uncertain: flags.contains(&"uncertain"),
                span: Span::default(),
                expression: expression.into(),
                condition: None,
            });
        }
    }
    lineage.edges.sort_by_key(|edge| edge.to_node);
    lineage.dependencies = dependencies.into_values().collect();
    let lineage = Lineage::from(lineage);
    lineage.validate().unwrap();
    lineage
}

fn node(line: &str) -> (Node, Vec<&str>) {
    let (head, columns) = line.split_once(": ").unwrap_or((line, ""));
    let words: Vec<_> = head.split(' ').collect();
    let kind = words[0].parse().unwrap_or(NodeKind::Model);
    let status = words[0].parse().unwrap_or(Status::Resolved);
    let label = words[1].rsplit('/').next().unwrap();
    let (first, last) = label.split_once('.').unwrap_or((label, label));
    let (schema, name) = if kind == NodeKind::Source { (first, last) } else { ("main", first) };
    let has_table = !matches!(kind, NodeKind::Test | NodeKind::Exposure | NodeKind::Metric);
    let info = NodeInfo {
        id: format!("{kind}.bank.{label}"),
        kind,
        name: name.into(),
        label: label.into(),
        package: "bank".into(),
        fqn: ["bank"].into_iter().chain(words[1].split(['/', '.'])).map(Into::into).collect(),
        relation: has_table.then(|| TableName::new(["db", schema, name])),
        file: Some(format!("models/{}.sql", words[1])),
        tags: words[2..].iter().map(|tag| tag[1..].into()).collect(),
        ..NodeInfo::default()
    };
    let gap = (status != Status::Resolved).then(|| Diagnostic {
        code: DiagnosticCode::NotSql,
        message: "it is written in Python".into(),
        file: info.file.clone(),
        excerpt: None,
    });
    let node = Node {
        info: info.into(),
        project: "bank".into(),
        status,
        columns: 0..0,
        columns_complete: status == Status::Resolved,
        render_status: None,
        render_difference: None,
        diagnostics: gap.into_iter().collect(),
    };
    (node, columns.split(", ").filter(|path| !path.is_empty()).collect())
}

/// Reads `SELECTOR [-c COLUMN] [--exclude SELECTOR] [--follow WORD]`.
pub fn request(command: &str) -> TraceRequest {
    let mut parts = command.split(" -");
    let select = vec![parts.next().unwrap().into()];
    let mut request = TraceRequest { select, ..TraceRequest::default() };
    for part in parts {
        match part.split_once(' ').unwrap() {
            ("c", column) => request.columns.push(column.into()),
            ("-exclude", selector) => request.exclude.push(selector.into()),
            ("-follow", word) => request.follow = word.parse().unwrap(),
            other => panic!("{other:?} is not a flag"),
        }
    }
    request
}

/// `m0` to `m{length}`, each reading `x` from the one before.
pub fn chain(length: usize) -> Lineage {
    let links = (1..=length).map(|n| format!("model m{n}: x\nm{}.x -> m{n}.x\n", n - 1));
    warehouse(&format!("model m0: x\n{}", links.collect::<String>()))
}

/// `m0` to `m{count}`, each joined to the one before by two paths.
pub fn diamonds(count: usize) -> Lineage {
    let mut sketch = String::from("model m0: x\n");
    for n in 1..=count {
        sketch += &format!("model m{n}: x\n");
        for side in ["left", "right"] {
            sketch += &format!("model {side}{n}: x\nm{}.x -> {side}{n}.x\n", n - 1);
            sketch += &format!("{side}{n}.x -> m{n}.x\n");
        }
    }
    warehouse(&sketch)
}

/// `hub`, whose `x` each of its children reads.
pub fn hub(children: usize) -> Lineage {
    let links = (0..children).map(|n| format!("model c{n}: x\nhub.x -> c{n}.x\n"));
    warehouse(&format!("model hub: x\n{}", links.collect::<String>()))
}
