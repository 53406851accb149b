//! The `vars` and `dispatch` of dbt_project.yml and of installed packages, which a manifest lacks.

use std::fs;
use std::path::Path;

use lineage_core::{InputFile, Span, Templates, Var, text};
use lineage_edit::yaml::{File, Node};

use super::{literal, profile};
use crate::{DbtError, PROJECT_FILE};

/// Gives the root project's file, unless that is another project's. Only a manifest that
/// `is_named` can tell.
pub(super) fn read(
    root: &Path,
    is_named: bool,
    templates: &mut Templates,
) -> Result<Option<InputFile>, DbtError> {
    let path = root.join(PROJECT_FILE);
    let unreadable = |cause| DbtError::Unreadable { path: path.clone(), cause };
    let stamp = InputFile::hashed(&path).map_err(unreadable)?;
    let (own, settings) = parsed(&path)?;
    let name = settings.text_at("name");
    if !["", &templates.project].contains(&name) && is_named {
        return Ok(None);
    }
    let configured = settings.text_at("packages-install-path");
    let folders =
        [configured, "dbt_packages", "dbt_modules"].into_iter().filter(|it| !it.is_empty());
    let installed = folders.filter_map(|it| fs::read_dir(root.join(it)).ok()).next();
    let mut files = Vec::from_iter(installed.into_iter().flatten().flatten().map(|it| it.path()));
    files.sort();
    for file in files.iter().map(|it| it.join(PROJECT_FILE)).filter(|it| it.is_file()) {
        let (text, package) = parsed(&file)?;
        let name = package.text_at("name");
        // A package's own vars hold only for its own nodes.
        let vars = vars_of(&package, &text, name).into_iter().map(|(var, _)| var);
        let own = vars.filter(|it| it.scope.as_ref().is_none_or(|it| it == name));
        templates.vars.extend(own.map(|var| Var { scope: Some(name.into()), ..var }));
        templates.configured.push(name.into());
    }
    if !name.is_empty() {
        templates.project = name.into();
    }
    templates.vars.extend(vars_of(&settings, &own, &templates.project).into_iter().map(|it| it.0));
    templates.configured.push(templates.project.clone());
    for entry in settings.list_at("dispatch") {
        let order = entry.list_at("search_order").map(|it| it.text().into()).collect();
        templates.dispatch.push((entry.text_at("macro_namespace").into(), order));
    }
    profile::read(root, settings.text_at("profile"), templates);
    Ok(Some(stamp))
}

fn parsed(path: &Path) -> Result<(String, Node), DbtError> {
    let bytes =
        fs::read(path).map_err(|cause| DbtError::Unreadable { path: path.into(), cause })?;
    let text = text::decode(bytes);
    let file = File::parse(&text)
        .map_err(|cause| DbtError::BadSettings { path: path.into(), cause: cause.to_string() })?;
    Ok((text, file.documents.into_iter().next().unwrap_or_default()))
}

/// Any mapping under `vars` is both a var and the scope of a package of that name. Scoped vars
/// come last, since they win.
fn vars_of<'n>(settings: &'n Node, text: &str, project: &str) -> Vec<(Var, &'n Node)> {
    let var = |scope: Option<&Node>, (name, value): (&Node, &'n Node)| {
        let var = Var {
            name: name.text().into(),
            scope: scope.map(|it| it.text().into()),
            set_by: Some(project.into()),
            value: Some(literal::var_template(value, text)),
        };
        (var, value)
    };
    let all = settings.get("vars").map(in_order).unwrap_or_default();
    let scoped = all.iter().flat_map(|&(scope, vars)| {
        in_order(vars).into_iter().map(move |entry| var(Some(scope), entry))
    });
    all.iter().map(|&entry| var(None, entry)).chain(scoped).collect()
}

/// What `<<` merges in comes first, since a mapping's own keys win.
fn in_order(mapping: &Node) -> Vec<(&Node, &Node)> {
    let mut all = mapping.merged_entries();
    all.rotate_left(mapping.entries().filter(|it| it.0.text() != "<<").count());
    all
}

/// A var's value as this text of dbt_project.yml gives it, and each string that is written for it
/// alone, with its place. The strings are in the order in which the value has them.
pub fn var_in(text: &str, wanted: &Var) -> Option<(String, Vec<Option<Span>>)> {
    fn scalars(node: &Node, file: &File, found: &mut Vec<Option<Span>>) {
        if !node.is_collection() {
            found.push((!node.is_alias && !file.is_shared(node)).then_some(node.span));
        }
        let members = node.merged_entries().into_iter().flat_map(|(key, value)| [key, value]);
        node.list_items().iter().chain(members).for_each(|it| scalars(it, file, found));
    }
    let file = File::parse(text).ok()?;
    let vars = vars_of(file.documents.first()?, text, "").into_iter();
    let (var, node) =
        { vars }.rfind(|(it, _)| (&it.name, &it.scope) == (&wanted.name, &wanted.scope))?;
    let mut found = Vec::new();
    scalars(node, &file, &mut found);
    Some((var.value?, found))
}

pub(super) fn from_flag(text: &str) -> Result<Vec<Var>, DbtError> {
    let refusal = |cause: String| DbtError::BadVars { cause };
    let file = File::parse(text).map_err(|cause| refusal(cause.to_string()))?;
    let vars = file.documents.first().filter(|it| it.is_mapping());
    let var = |(name, value): (&Node, &Node)| Var {
        name: name.text().into(),
        value: Some(literal::var_template(value, text)),
        ..Var::default()
    };
    let vars = vars.ok_or_else(|| refusal("they are not a YAML mapping".into()))?;
    Ok(in_order(vars).into_iter().map(var).collect())
}
