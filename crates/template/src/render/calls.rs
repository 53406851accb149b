//! Calls macros, functions and methods.

use minijinja::machinery::ast::{self, CallArg, Expr, Stmt};

use super::Fault;
use super::Source;
use super::evaluator::{Evaluator, Flow, ITEM, Stop, Unit, fail, failure, lack};
use super::scopes::ScopeId;
use super::value::{Args, Value};

const UNSUPPORTED_FUNCTIONS: [&str; 9] = [
    "cycler",
    "diff_of_two_dicts",
    "doc",
    "joiner",
    "lipsum",
    "load_agate_table",
    "metric",
    "submit_python_job",
    "write",
];

/// A macro with the scope that it was defined in.
pub struct Closure<'a> {
    pub unit: Unit<'a>,
    pub definition: &'a ast::Macro<'a>,
    pub scope: Option<ScopeId>,
}

impl<'a> Evaluator<'a> {
    pub fn evaluate_call(
        &mut self,
        unit: Unit<'a>,
        call: &'a ast::Spanned<ast::Call<'a>>,
        caller: Option<Value<'a>>,
    ) -> Flow<'a> {
        let callee = self.evaluate(unit, &call.expr)?;
        let mut args = self.arguments(unit, &call.args)?;
        args.named.extend(caller.map(|it| ("caller".into(), it)));
        self.call_site = (unit.source, unit.parsed.original(call.span().start_offset));
        match &callee {
            Value::Undefined(name) if self.names_macro(&call.expr) => {
                failure(format!("the macro `{}` is not defined", &**name), Fault::NoMacro)
            }
            _ => self.call(&callee, &args),
        }
    }

    /// Any other callee may be a function or a method that dbt has and we lack.
    fn names_macro(&self, callee: &Expr) -> bool {
        match callee {
            Expr::Var(name) => !UNSUPPORTED_FUNCTIONS.contains(&name.id),
            Expr::GetAttr(member) => {
                matches!(&member.expr, Expr::Var(it) if self.job.renderer.packages.contains(it.id))
            }
            _ => false,
        }
    }

    pub fn arguments(&mut self, unit: Unit<'a>, written: &'a [CallArg<'a>]) -> Flow<'a, Args<'a>> {
        let mut args = Args::default();
        for argument in written {
            match argument {
                CallArg::Pos(it) => args.positional.push(self.evaluate(unit, it)?),
                CallArg::Kwarg(name, it) => {
                    args.named.push(((*name).into(), self.evaluate(unit, it)?));
                }
                CallArg::PosSplat(it) => {
                    let value = self.evaluate(unit, it)?;
                    args.positional.extend(self.items(&value)?);
                }
                CallArg::KwargSplat(it) => match self.evaluate(unit, it)? {
                    Value::Dict(id) => {
                        for (name, value) in self.entries(id)? {
                            args.named.push((self.string(&name)?, value));
                        }
                    }
                    Value::Unknown(_) => return lack("the names of some arguments are not known"),
                    other => return fail(format!("`**` needs a dict, not {}", other.kind())),
                },
            }
        }
        Ok(args)
    }

    pub fn call(&mut self, callee: &Value<'a>, args: &Args<'a>) -> Flow<'a> {
        match callee {
            Value::Macro(id) => return self.call_macro(*id, args),
            Value::Closure(closure) => return self.invoke(closure, args).map_err(Stop::unwound),
            _ => self.read_arguments(args)?,
        }
        match callee {
            Value::Function(name) => self.function(name, args),
            Value::Object(object) => self.call_object(*object, args),
            Value::Method(method) => self.call_method(&method.0, method.1, args),
            Value::Unknown(_) => Ok(callee.clone()),
            Value::Undefined(name) => lack(format!("`{}` is not supported", &**name)),
            other => fail(format!("{} cannot be called", other.kind())),
        }
    }

    /// Pays for a built-in function to make a pass over each string that it is given.
    pub fn read_arguments(&mut self, args: &Args<'a>) -> Flow<'a, ()> {
        self.spend(4)?;
        args.values().filter_map(Value::as_str).try_for_each(|it| self.read(it))
    }

    fn call_method(&mut self, owner: &Value<'a>, name: &'static str, args: &Args<'a>) -> Flow<'a> {
        match owner {
            Value::Str(text) => self.string_method(text, name, args),
            Value::List(id) | Value::Tuple(id) => self.list_method(*id, name, args),
            Value::Set(id) => self.set_method(*id, name, args),
            Value::Dict(id) => self.dict_method(*id, name, args),
            Value::Object(object) => self.object_method(*object, name, args),
            Value::Relation(relation) => self.relation_method(relation, name, args),
            Value::Column(column) => self.column_method(column, name, args),
            Value::Pattern(id) => self.pattern_method(*id, name, args),
            Value::Match(id) => self.match_method(*id, name, args),
            Value::Loop(_, Some(index)) if !args.positional.is_empty() => {
                Ok(args.positional[index % args.positional.len()].clone())
            }
            Value::Loop(_, None) => Ok(self.unknown("the position in a loop")),
            _ => fail(format!("`{name}` needs an argument")),
        }
    }

    fn call_macro(&mut self, id: u32, args: &Args<'a>) -> Flow<'a> {
        let unit = self.unit(Source::Macro(id)).map_err(Stop::unwound)?;
        let definition = unit.parsed.body().iter().find_map(|it| match it {
            Stmt::Macro(definition) => Some(&**definition),
            _ => None,
        });
        let Some(definition) = definition else { return lack("a macro has no definition") };
        let statement = self.statement;
        match self.invoke(&Closure { unit, definition, scope: None }, args) {
            Ok(value) | Err(Stop::Return(value)) => {
                self.statement = statement;
                Ok(value)
            }
            Err(stop) => Err(stop.unwound()),
        }
    }

    fn invoke(&mut self, closure: &Closure<'a>, args: &Args<'a>) -> Flow<'a> {
        self.capture(|this| {
            this.scoped(closure.scope, |this| {
                this.bind(closure, args)?;
                this.execute(closure.unit, &closure.definition.body)
            })
        })
    }

    fn bind(&mut self, closure: &Closure<'a>, args: &Args<'a>) -> Flow<'a, ()> {
        let Closure { unit, definition, .. } = *closure;
        let ast::Macro { name: macro_name, args: parameters, defaults, .. } = definition;
        let names = parameters.iter().map(|it| if let Expr::Var(it) = it { it.id } else { "" });
        self.spend(ITEM * parameters.len() + parameters.len() * args.named.len() / 4)?;
        let required = parameters.len().saturating_sub(defaults.len());
        for (position, name) in names.clone().enumerate() {
            let given = args.get(position, name).cloned();
            self.define(name, given.unwrap_or(Value::Undefined(name.into())))?;
        }
        // A default may read any of the other arguments.
        for ((position, name), default) in names.clone().enumerate().skip(required).zip(defaults) {
            if args.get(position, name).is_none() {
                let value = self.evaluate(unit, default)?;
                self.define(name, value)?;
            }
        }
        let extra = args.positional.get(parameters.len()..).unwrap_or_default();
        if unit.parsed.reads_varargs && !names.clone().any(|it| it == "varargs") {
            let varargs = self.tuple(extra.to_vec())?;
            self.define("varargs", varargs)?;
        } else if !extra.is_empty() {
            return fail(format!("`{macro_name}` is given too many arguments"));
        }
        let takes_kwargs = unit.parsed.reads_kwargs && !names.clone().any(|it| it == "kwargs");
        let kwargs = takes_kwargs.then(|| self.new_dict()).transpose()?;
        for (name, value) in &args.named {
            match kwargs {
                _ if names.clone().skip(args.positional.len()).any(|it| *it == **name) => {}
                _ if **name == *"caller" => self.define("caller", value.clone())?,
                Some(dict) => self.insert(dict, Value::Str(name.clone()), value.clone())?,
                None => return fail(format!("`{macro_name}` takes no argument `{}`", &**name)),
            }
        }
        // The body of a `call` block reads the `kwargs` of the macro around it.
        match kwargs.filter(|it| *macro_name != "caller" || !self.dicts[*it].entries.is_empty()) {
            Some(dict) => self.define("kwargs", Value::Dict(dict)),
            None => Ok(()),
        }
    }
}
