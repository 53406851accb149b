//! What a global name means: a macro, a package, or something that dbt provides.

use lineage_core::MacroDefinition;
use minijinja::machinery::ast::Stmt;

use super::Object;
use super::functions::FUNCTIONS;
use crate::render::evaluator::{Evaluator, Flow, Stop, failure, lack};
use crate::render::text::Str;
use crate::render::value::{Args, DictId, Value};
use crate::render::{Fault, Source, UNKNOWN};

/// The parts of [`Source::Setting`], in order.
#[derive(Clone, Copy)]
pub enum Setting {
    Config,
    Model,
    Arguments,
}

impl<'a> Evaluator<'a> {
    pub fn global(&mut self, name: &Str<'a>) -> Flow<'a> {
        if let Some(id) = self.project_macro(name) {
            return Ok(Value::Macro(id));
        }
        if let Some(package) = self.job.renderer.packages.get(&**name) {
            return Ok(Value::Package(package));
        }
        Ok(self.built_in(name)?.unwrap_or_else(|| Value::Undefined(name.clone())))
    }

    /// What the name means if the project does not override it.
    pub fn built_in(&mut self, name: &str) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match name {
            "execute" => Value::Bool(true),
            "this" => self.this(),
            "model" => self.setting(Setting::Model)?,
            "_dbt_generic_test_kwargs" => self.setting(Setting::Arguments)?,
            "project_name" => Value::text(&*self.templates.project),
            "dbt_version" => Value::text(&*self.templates.dbt_version),
            "database" | "schema" => {
                let this = self.this();
                self.attribute(&this, &name.to_owned().into())?
            }
            "defer_relation" => Value::None,
            "graph"
            | "run_started_at"
            | "invocation_id"
            | "invocation_args_dict"
            | "thread_id"
            | "validation"
            | "selected_resources"
            | "dbt_metadata_envs" => self.unknown(&format!("`{name}`")),
            UNKNOWN => self.unknown("a setting that lineage does not store"),
            _ => {
                let function =
                    || FUNCTIONS.iter().find(|it| **it == name).map(|it| Value::Function(it));
                let native = Object::named(name).map(Value::Object).or_else(function);
                return Ok(native.or_else(|| self.built_in_macro(name).map(Value::Macro)));
            }
        }))
    }

    fn macros_named(
        &self,
        name: &str,
    ) -> impl Iterator<Item = (u32, &'a MacroDefinition)> + use<'a> {
        let macros = &self.templates.macros;
        self.job.renderer.macros.get(name).map(|id| (id, &macros[id as usize]))
    }

    pub fn macro_in(&self, package: &str, name: &str) -> Option<u32> {
        self.macros_named(name)
            .find(|it| !it.1.is_built_in && it.1.package == package)
            .map(|it| it.0)
    }

    /// A macro of the node's own package comes before one of the root project.
    fn project_macro(&self, name: &str) -> Option<u32> {
        self.macro_in(self.job.subject.package, name)
            .or_else(|| self.macro_in(&self.templates.project, name))
    }

    /// The adapter's macros come first, then those of its parent, and then dbt's.
    fn built_in_macro(&self, name: &str) -> Option<u32> {
        let rank = |package: &str| match package.strip_prefix("dbt_") {
            Some(adapter) if adapter == self.templates.adapter => 0,
            Some(_) => 1,
            None => 2,
        };
        let built_in = self.macros_named(name).filter(|it| it.1.is_built_in);
        built_in.min_by_key(|it| rank(&it.1.package)).map(|it| it.0)
    }

    pub fn dispatch(&mut self, args: &Args<'a>) -> Flow<'a> {
        let name = self.string_argument(args, 0, "macro_name")?;
        let namespace = args.get(1, "macro_namespace").and_then(Value::as_str).map(|it| &**it);
        let templates = self.templates;
        let configured = templates.dispatch.iter().find(|it| Some(&*it.0) == namespace);
        let packages: Vec<Option<&str>> = match (configured, namespace) {
            (Some((_, order)), _) if !order.is_empty() => {
                order.iter().map(|it| Some(&**it)).collect()
            }
            (_, Some(it)) if self.job.renderer.packages.contains(it) => {
                vec![Some(&templates.project), Some(it)]
            }
            (_, Some("dbt")) => vec![Some(&templates.project), Some("dbt")],
            _ => vec![None],
        };
        let parent = match &*templates.adapter {
            "redshift" => Some("postgres"),
            "databricks" => Some("spark"),
            _ => None,
        };
        self.spend(8 * packages.len())?;
        for package in packages {
            for prefix in [Some(&*templates.adapter), parent, Some("default")].into_iter().flatten()
            {
                let name = [prefix, "__", &name].concat();
                let found = match package {
                    None => self.project_macro(&name).or_else(|| self.built_in_macro(&name)),
                    Some("dbt") => self.built_in_macro(&name),
                    Some(package) => self.macro_in(package, &name),
                };
                if let Some(id) = found {
                    return Ok(Value::Macro(id));
                }
            }
        }
        failure(format!("no macro `{}` is defined for the adapter", &*name), Fault::NoMacro)
    }

    pub fn setting(&mut self, setting: Setting) -> Flow<'a> {
        if let Some(value) = &self.settings[setting as usize] {
            return Ok(value.clone());
        }
        let unit = self.unit(Source::Setting).map_err(Stop::unwound)?;
        let Some(Stmt::EmitExpr(tag)) = unit.parsed.body().get(setting as usize) else {
            return lack("the node's settings cannot be read");
        };
        let value =
            self.scoped(None, |this| this.evaluate(unit, &tag.expr)).map_err(Stop::unwound)?;
        self.settings[setting as usize] = Some(value.clone());
        Ok(value)
    }

    pub fn is_model(&self, id: DictId) -> bool {
        matches!(self.settings[Setting::Model as usize], Some(Value::Dict(model)) if model == id)
    }
}
