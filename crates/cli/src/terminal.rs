//! What goes to standard error: notes, errors and progress.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lineage_report::printable;
use lineage_report::style::{BAD, CAUTION, paint};

/// A line that is already safe for a terminal. If standard error is closed, nothing can be done.
pub fn styled(line: &str) {
    let _ = SPINNER.suspend(|| writeln!(anstream::stderr(), "{line}"));
}

pub fn note(message: &str) {
    styled(&printable(message));
}

pub fn warning(message: &str) {
    styled(&format!("{} {}", paint(CAUTION.bold(), "warning:"), printable(message)));
}

pub fn error(message: &str) {
    let lines: Vec<_> = message.trim_end().lines().map(printable).collect();
    styled(&format!("{} {}", paint(BAD.bold(), "error:"), lines.join("\n")));
}

/// A command that is quicker than this shows no spinner.
const PATIENCE: Duration = Duration::from_secs(1);

static SPINNER: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// Shows on a terminal that a slow command is at work, until it is dropped or the answer starts.
pub struct Spinner;

impl Spinner {
    pub fn start() -> Self {
        let show = || {
            thread::sleep(PATIENCE);
            if let Ok(style) = ProgressStyle::with_template("{spinner} Working… {elapsed}") {
                SPINNER.set_style(style);
                SPINNER.set_draw_target(ProgressDrawTarget::stderr());
                SPINNER.enable_steady_tick(Duration::from_millis(100));
            }
        };
        if io::stderr().is_terminal() {
            // Its clock starts when it is first used.
            LazyLock::force(&SPINNER);
            let _ = thread::Builder::new().spawn(show);
        }
        Self
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        SPINNER.finish_and_clear();
    }
}

/// Clears the spinner before the first byte of an answer.
pub struct AfterSpinner<'a>(Option<Spinner>, &'a mut dyn Write);

impl<'a> AfterSpinner<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(Some(Spinner), out)
    }
}

impl Write for AfterSpinner<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = None;
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

/// Drawn only on a terminal, and cleared when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// It takes the spinner's place.
    pub fn new() -> Self {
        SPINNER.finish_and_clear();
        Self(ProgressBar::no_length().with_finish(indicatif::ProgressFinish::AndClear))
    }

    fn set_template(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style.progress_chars("=> "));
        }
    }
}

impl lineage_core::Observer for Progress {
    fn stage(&self, name: &'static str) {
        self.set_template("{msg}…");
        self.0.set_message(name);
    }

    fn count(&self, done: usize, total: usize) {
        if done == 1 {
            self.set_template("{msg} [{bar:30}] {human_pos} of {human_len}");
            self.0.set_length(total as u64);
        }
        self.0.set_position(done as u64);
    }
}
