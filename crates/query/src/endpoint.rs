//! The questions as a server offers them: by name, with their flags as named parameters.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command};
use lineage_core::did_you_mean;
use lineage_report::json::Describe;
use lineage_report::{Format, Report};
use serde_json::{Value, json};

use crate::error::Error;
use crate::question::{Destination, Question, Reply, ReplyStatus};
use crate::questions::*;
use crate::session::Session;

pub struct Endpoint {
    pub name: &'static str,
    pub summary: &'static str,
    /// Each shape that its JSON may have.
    pub schemas: &'static [Describe],
    pub formats: fn() -> Vec<Format>,
    /// It reads logs or resolves SQL, and so may take seconds.
    pub is_slow: bool,
    /// Its lists are cut by a [`crate::Page`].
    pub is_paged: bool,
    flags: fn(Command) -> Command,
    answer: fn(&ArgMatches, &Session, &mut Reply) -> Result<(), Error>,
}

pub struct Parameter {
    pub name: String,
    pub help: String,
    /// The JSON Schema of its value.
    pub schema: Value,
    pub is_required: bool,
}

pub static ENDPOINTS: [Endpoint; 15] = [
    Endpoint::of::<Trace>("lineage", "Trace columns or models upstream and downstream."),
    Endpoint::of::<Impact>("impact", "What a change to a column, a key or some rows would do.")
        .slow(),
    Endpoint::of::<Show>(
        "show",
        "A model's columns, or how a column is calculated and who reads it.",
    )
    .slow(),
    Endpoint::of::<Usage>("usage", "Who read each model and column.").slow(),
    Endpoint::of::<Stale>(
        "stale",
        "The columns and models that can be deleted, or why one cannot.",
    )
    .slow(),
    Endpoint::of::<Broken>("broken", "The BI fields, joins and tiles that are broken."),
    Endpoint::of::<Diff>("diff", "What changed in meaning between two snapshots.").slow(),
    Endpoint::of::<Search>("search", "Find models, columns, fields and dashboards.").unpaged(),
    Endpoint::of::<Tags>(
        "tags",
        "Every column and dashboard that the values of tagged columns reach.",
    ),
    Endpoint::of::<Check>("check", "How much is resolved, and every diagnostic."),
    Endpoint::of::<Snapshots>("snapshots", "The store's history."),
    Endpoint::of::<Node>("nodes", "One node, as `export` has it, with its use and its code.")
        .unpaged(),
    Endpoint::of::<Overview>("overview", "The snapshot at a glance.").unpaged(),
    Endpoint::of::<Catalog>("catalog", "Every node but tests, with its reads, size and cost.")
        .slow(),
    Endpoint::of::<Canvas>("canvas", "The nearest 200 nodes of a trace, with all their columns.")
        .unpaged(),
];

impl Endpoint {
    const fn of<Q: Question>(name: &'static str, summary: &'static str) -> Self {
        let answer = |given: &ArgMatches, session: &Session, reply: &mut Reply| {
            Q::Report::writer(reply.format())?;
            Q::from_arg_matches(given).map_err(refusal)?.answer(session, reply)
        };
        Self {
            name,
            summary,
            schemas: Q::Report::SCHEMAS,
            formats: Q::Report::formats,
            is_slow: false,
            is_paged: true,
            flags: Q::augment_args,
            answer,
        }
    }

    const fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }

    const fn unpaged(self) -> Self {
        Self { is_paged: false, ..self }
    }

    pub fn called(name: &str) -> Option<&'static Self> {
        ENDPOINTS.iter().find(|it| it.name == name)
    }

    fn command(&self) -> Command {
        (self.flags)(Command::new(self.name).no_binary_name(true).disable_help_flag(true))
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |flag: &Arg| Parameter {
            name: name_of(flag).into(),
            help: flag.get_help().map(ToString::to_string).unwrap_or_default(),
            schema: schema_of(flag),
            is_required: flag.is_required_set(),
        };
        self.command().get_arguments().map(parameter).collect()
    }

    /// A parameter's name may have `_` for `-`.
    pub fn ask(
        &self,
        session: &Session,
        parameters: &[(String, String)],
        destination: Destination,
    ) -> Result<ReplyStatus, Error> {
        let (command, mut flags, mut positional) = (self.command(), Vec::new(), vec!["--".into()]);
        for (name, value) in parameters {
            let flag = self.flag(&command, &name.replace('_', "-"))?;
            let name = name_of(flag);
            match value.as_str() {
                // Comparing answers with and without a guessed account would give its name away.
                _ if name == "ignore-user" && session.options.anonymizes => {
                    let reason = "`ignore-user` is refused, because users are anonymized";
                    return Err(Error::BadParameter(reason.into()));
                }
                _ if flag.is_positional() => positional.push(value.clone()),
                "" | "true" | "1" if is_switch(flag) => flags.push(format!("--{name}")),
                "false" | "0" if is_switch(flag) => {}
                _ if is_switch(flag) => {
                    let reason = format!("`{name}` must be true or false, not `{value}`");
                    return Err(Error::BadParameter(reason));
                }
                "" if flag.get_num_args().is_some_and(|it| it.min_values() == 0) => {
                    flags.push(format!("--{name}"))
                }
                _ => flags.push(format!("--{name}={value}")),
            }
        }
        let given =
            command.try_get_matches_from(flags.into_iter().chain(positional)).map_err(refusal)?;
        let mut status = ReplyStatus::default();
        let mut reply = Reply { destination, status: &mut status };
        (self.answer)(&given, session, &mut reply)?;
        Ok(status)
    }

    fn flag<'c>(&self, command: &'c Command, name: &str) -> Result<&'c Arg, Error> {
        let is_called = |it: &&Arg| {
            name_of(it) == name || it.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        command.get_arguments().find(is_called).ok_or_else(|| {
            let names: Vec<&str> = command.get_arguments().map(name_of).collect();
            let hint = match did_you_mean(name, names.iter().copied()) {
                none if none.is_empty() && !names.is_empty() => {
                    format!("; it takes {}", names.join(", "))
                }
                hint => hint,
            };
            Error::BadParameter(format!("`{}` has no parameter `{name}`{hint}", self.name))
        })
    }
}

fn name_of(flag: &Arg) -> &str {
    flag.get_long().unwrap_or(flag.get_id().as_str())
}

fn schema_of(flag: &Arg) -> Value {
    let values: Vec<String> =
        flag.get_possible_values().iter().map(|it| it.get_name().into()).collect();
    let one = match flag.get_value_names() {
        _ if is_switch(flag) => json!({"type": "boolean"}),
        _ if !values.is_empty() => json!({"type": "string", "enum": values}),
        Some([only]) if only == "N" => json!({"type": "integer", "minimum": 0}),
        _ => json!({"type": "string"}),
    };
    let is_repeatable = matches!(flag.get_action(), ArgAction::Append) && !flag.is_positional();
    if is_repeatable { json!({"type": "array", "items": one}) } else { one }
}

fn is_switch(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::SetTrue)
}

/// clap's first paragraph, which says what is wrong, without the dashes of a command line.
fn refusal(error: clap::Error) -> Error {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if error.kind() == ErrorKind::MissingRequiredArgument {
        let name = flag.trim_start_matches('-').split(' ').next().unwrap_or_default();
        return Error::BadParameter(format!("the parameter `{name}` is required"));
    }
    let text = error.to_string();
    let paragraph = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let sentence = Vec::from_iter(paragraph.split_whitespace()).join(" ");
    Error::BadParameter(sentence.replace("'--", "'").replace("the argument", "the parameter"))
}
