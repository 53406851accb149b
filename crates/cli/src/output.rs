//! Where an answer goes, and in which format.

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use anyhow::{Context, bail};
use lineage_report::{Format, Report, choose_format};

use crate::terminal;

#[derive(Clone)]
pub struct Output {
    format: Option<Format>,
    file: Option<PathBuf>,
}

impl Output {
    pub fn new(format: Option<Format>, file: Option<PathBuf>) -> Self {
        Self { format, file: file.filter(|file| file.as_os_str() != "-") }
    }

    /// Takes the path out, for a command to which `-o` names a folder of its own.
    pub fn without_file(&self) -> (Option<&Path>, Self) {
        (self.file.as_deref(), Self { file: None, ..*self })
    }

    /// Where `-o` names a folder, or has no ending, the file of this name in it.
    pub fn within_folder(&self, name: &str) -> anyhow::Result<Self> {
        let is_folder = |it: &&PathBuf| it.is_dir() || (it.extension().is_none() && !it.exists());
        let Some(folder) = self.file.as_ref().filter(is_folder) else { return Ok(self.clone()) };
        fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause))?;
        Ok(Self { file: Some(folder.join(name)), ..*self })
    }

    pub fn format(&self) -> anyhow::Result<Format> {
        match (self.format, &self.file) {
            (Some(format), _) => Ok(format),
            (None, Some(file)) if file.extension().is_some() => {
                let (name, advice) = (file.display(), "choose one with --format");
                Format::from_ending(file).with_context(|| {
                    format!("the extension of {name} is not a known format; {advice}")
                })
            }
            (None, _) => Ok(Format::Text),
        }
    }

    /// Whether someone is looking at the answer as it comes.
    pub fn is_on_terminal(&self) -> bool {
        self.file.is_none() && io::stdout().is_terminal()
    }

    /// The same place in another format. Unlike text, a patch or a script keeps every byte.
    pub fn in_format(&self, format: Format) -> Self {
        Self { format: Some(format), file: self.file.clone() }
    }

    /// The format, if this kind of report has it. A command checks that before it does any work.
    pub fn format_for<R: Report>(&self) -> anyhow::Result<Format> {
        let format = self.format()?;
        Ok(R::writer(format).map(|_| format)?)
    }

    /// Checks the format of a command that has no report, and prints a few lines of text or JSON.
    pub fn wants_json(&self, command: &str) -> anyhow::Result<bool> {
        let formats = [(Format::Text, false), (Format::Json, true)];
        Ok(choose_format(&format!("`{command}`"), self.format()?, formats)?)
    }

    pub fn send(&self, report: &impl Report) -> anyhow::Result<()> {
        let format = self.format()?;
        self.write(|out| Ok(report.write(format, out).map_err(lineage_query::Error::from)?))
    }

    /// Fails early, so that a command does not change something and then fail to say so.
    pub fn require_writable(&self) -> anyhow::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let opened = fs::OpenOptions::new().append(true).create(true).open(file);
        opened.map(drop).map_err(|cause| unwritable(file, cause))
    }

    /// A file is written only once the whole answer is ready.
    pub fn write(
        &self,
        render: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let format = self.format()?;
        let Some(file) = &self.file else {
            if format == Format::Png && io::stdout().is_terminal() {
                bail!("a PNG cannot be shown in a terminal; write it to a file with -o");
            }
            let render = |out: &mut dyn Write| render(&mut terminal::AfterSpinner::new(out));
            return match format {
                Format::Text if io::stdout().is_terminal() => {
                    render(&mut anstream::stdout().lock())
                }
                Format::Text => {
                    // Without a buffer behind it, taking the colour out costs a write for each line.
                    let buffered: Box<dyn Write> = Box::new(BufWriter::new(io::stdout().lock()));
                    let mut out = AutoStream::new(buffered, AutoStream::choice(&io::stdout()));
                    render(&mut out)?;
                    Ok(out.flush()?)
                }
                Format::Diff | Format::Sql if io::stdout().is_terminal() => {
                    // These keep every byte of users' text, which a terminal might obey.
                    let mut bytes = Vec::new();
                    render(&mut bytes)?;
                    let text = String::from_utf8_lossy(&bytes);
                    Ok(text.lines().try_for_each(|it| {
                        writeln!(io::stdout(), "{}", lineage_report::printable(it))
                    })?)
                }
                _ => render(&mut io::stdout().lock()),
            };
        };
        let mut bytes = Vec::new();
        match format {
            Format::Text => render(&mut anstream::StripStream::new(&mut bytes))?,
            _ => render(&mut bytes)?,
        }
        fs::write(file, bytes).map_err(|cause| unwritable(file, cause))?;
        terminal::note(&format!("Wrote {}.", file.display()));
        Ok(())
    }
}

fn unwritable(file: &Path, cause: io::Error) -> anyhow::Error {
    anyhow::anyhow!("cannot write {}: {cause}. Check its folder and permissions", file.display())
}
