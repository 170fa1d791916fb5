//! How a project's text is inspected, which `watch` and `audit` must agree on.

use std::path::Path;

use crate::catalog::Setup;
use crate::detect::{Detector, Entities};
use crate::environment::Environment;
use crate::guard::scan::dotenv;
use crate::settings::Settings;

/// `settings` at work in `project`, with the credentials of its .env files known.
pub fn setup(settings: Settings, project: Option<&Path>, environment: &Environment) -> Setup {
    let known = project.map(dotenv::credentials).unwrap_or_default();
    let for_labels = Detector::new(settings.enabled_entities.union(Entities::CREDENTIALS))
        .with_custom(settings.custom.clone());
    Setup {
        detector: settings.detector().with_known(known.clone()),
        label_detector: for_labels.with_known(known),
        allows: Box::new(move |detector, finding, text, path| settings.allows(detector, finding, text, path)),
        client: None,
        project: project.unwrap_or(Path::new(".")).to_owned(),
        home: environment.home().to_owned(),
    }
}
