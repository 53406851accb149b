//! `var` and `env_var`.

use crate::render::evaluator::{Evaluator, Flow, Stop, failure};
use crate::render::text::Str;
use crate::render::value::{Args, Value};
use crate::render::{Fault, Origin, Source};

impl<'a> Evaluator<'a> {
    fn find_var(&self, name: &str) -> Option<u32> {
        self.job.renderer.vars.get(name).rfind(|&id| {
            let scope = self.templates.vars[id as usize].scope.as_deref();
            scope.is_none_or(|it| it == self.job.subject.package)
        })
    }

    /// A var that we did not find is unknown if a file that we did not read could set it.
    fn unread_var(&mut self, name: &str) -> Option<Value<'a>> {
        let is_read = |package: &str| self.templates.configured.iter().any(|it| it == package);
        let is_unset = is_read(&self.templates.project) && is_read(self.job.subject.package);
        (!is_unset && !self.scenario.is_compiled).then(|| self.unknown(&format!("`var('{name}')`")))
    }

    pub fn has_var(&mut self, args: &Args<'a>) -> Flow<'a> {
        let name = self.string_argument(args, 0, "var_name")?;
        Ok(match self.find_var(&name) {
            Some(id) => {
                self.sources.insert(Source::Var(id));
                Value::Bool(true)
            }
            None => {
                self.doubt_in(args).or_else(|| self.unread_var(&name)).unwrap_or(Value::Bool(false))
            }
        })
    }

    pub fn var(&mut self, args: &Args<'a>) -> Flow<'a> {
        let name = self.string_argument(args, 0, "var_name")?;
        if let Some(id) = self.doubt(&Value::Str(name.clone())) {
            return Ok(Value::Unknown(id));
        }
        let Some(id) = self.find_var(&name) else {
            let value = self.unread_var(&name).or_else(|| args.get(1, "default").cloned());
            let value = value.or_else(|| {
                self.scenario.is_compiled.then(|| self.unknown(&format!("`var('{}')`", &*name)))
            });
            let message = format!("the var `{}` is not set", &*name);
            return value.map_or_else(|| failure(message, Fault::NoVar(name.to_string())), Ok);
        };
        if let Some(value) = self.vars.get(&id) {
            return Ok(value.clone());
        }
        let source = Source::Var(id);
        self.sources.insert(source);
        let text = self.job.text(source);
        let value =
            if self.templates.vars[id as usize].value.is_none() && !self.job.is_edited(source) {
                self.unknown(&format!("`var('{}')`", &*name))
            } else if !text.contains('{') {
                Value::Str(Str::Borrowed(text, Origin::Text(source, 0)))
            } else {
                let unit = self.unit(source).map_err(Stop::unwound)?;
                let body = unit.parsed.body();
                match self.capture(|this| this.scoped(None, |this| this.execute(unit, body))) {
                    Ok(value) | Err(Stop::Return(value)) => value,
                    Err(stop) => return Err(stop.unwound()),
                }
            };
        self.vars.insert(id, value.clone());
        Ok(value)
    }

    pub fn env_var(&mut self, args: &Args<'a>) -> Flow<'a> {
        self.rendered.asks_environment = true;
        let name = self.string_argument(args, 0, "var")?;
        Ok(match args.given(1, "default") {
            Some(default @ Value::Str(text)) if self.doubt(default).is_none() => {
                self.spend(12)?;
                Value::Str(Str::owned(text.to_string(), Origin::Environment))
            }
            Some(default) => default.clone(),
            None => self.unknown(&format!("`env_var('{}')`", &*name)),
        })
    }
}
