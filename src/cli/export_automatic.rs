//! The export of each run as it ends, which `[export]` in the user's settings asks for. It is a `shim export`
//! of its own in the background, so that no receiver can delay an exit.

use crate::analysis::export::Outbox;
use crate::environment::Environment;
use crate::meter::launch;
use crate::meter::watch::variables::undoing;
use crate::record::store::Journal;
use crate::settings::Settings;

pub struct AutomaticExport {
    outbox: Outbox,
    failure: Option<String>,
}

impl AutomaticExport {
    /// `None` unless the settings name a receiver. Only a run that begins under that setting is ever sent by it.
    pub fn begin(settings: &Settings, id: &str, environment: &Environment) -> Option<Self> {
        settings.export.otlp.as_ref()?;
        let outbox = Outbox::new(&environment.state_dir());
        let failure = outbox.add(id).err().map(|failure| failure.to_string());
        Some(Self { outbox, failure })
    }

    /// Gives a warning if this export could not start, or the last one failed.
    pub fn end(self, journal: &Journal, environment: &Environment) -> Option<String> {
        if !journal.is_saved() {
            self.outbox.remove(journal.id());
            return None;
        }
        let earlier = self.outbox.last_failure();
        let started = std::env::current_exe()
            .and_then(|shim| launch::detach(&[shim.into(), "export".into()], &undoing(environment)));
        match (self.failure, started) {
            (Some(failure), _) => Some(format!("This run will not be exported. {failure}")),
            (_, Err(cause)) => Some(format!("The export could not start: {cause}. Run shim export.")),
            _ => earlier
                .map(|failure| format!("The last export failed, and its runs wait for the next. {failure}")),
        }
    }
}
