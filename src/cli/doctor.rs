//! `shim doctor`

use serde_json::json;

use super::output::{Exit, Format, Status, status_line};
use crate::agent::HookedAgent;
use crate::environment::Environment;
use crate::failure::Result;
use crate::guard::doctor::{self, Check};
use crate::settings::Settings;
use crate::terminal::wrapped;

/// Check a client's hooks, or with no client, this repository's credential files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim doctor claude\n  shim doctor --fix")]
pub struct Arguments {
    /// The client whose hooks to check
    client: Option<HookedAgent>,
    /// Append the missing lines to .gitignore
    #[arg(long, conflicts_with = "client")]
    fix: bool,
    #[command(flatten)]
    pub format: Format,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        match self.client {
            Some(client) => of_agent(client, self.format, environment),
            None => of_repository(self.fix, self.format, environment),
        }
    }
}

fn lines(checks: &[Check]) -> String {
    checks.iter().map(|check| status_line(check.level, &check.detail)).collect()
}

fn of_agent(agent: HookedAgent, format: Format, environment: &Environment) -> Result<Exit> {
    let doctor = doctor::client::Doctor::examine(agent, Settings::load(environment), environment);
    let failed = doctor.has_failed();
    let channels = doctor.channels();
    let coverage = channels.iter().map(
        |(channel, cover)| json!({ "door": channel, "cover": cover, "closed": cover.is_closed() && !failed }),
    );
    let body = json!({ "client": agent.id(), "checks": doctor.checks, "coverage": coverage.collect::<Vec<_>>(), "remarks": agent.hooks.remarks, "run_against_client": agent.hooks.is_tested });
    format.print("doctor", if failed { Status::Fail } else { Status::Ok }, &body, || {
        let when = if failed { "Once that is mended, a" } else { "A" };
        let rows: String =
            channels.iter().map(|(channel, cover)| format!("  {channel:23}{cover}\n")).collect();
        let advice = if channels.iter().all(|(_, cover)| cover.is_closed()) {
            String::new()
        } else if doctor.settings_open_a_channel() {
            "Your settings open some of these: see the warning above.\n".into()
        } else if agent.client.agent().package.is_some() {
            format!("No hook can close what is open. `shim watch --block secret -- {}` does.\n", agent.id())
        } else {
            "No hook can close what is open. Keep credentials out of it.\n".into()
        };
        let remarks: String = agent.hooks.remarks.iter().map(|remark| wrapped(remark, 0) + "\n").collect();
        format!(
            "{}\n{when} credential on its way to the model:\n{rows}{advice}{remarks}",
            lines(&doctor.checks)
        )
    })?;
    Ok(if failed { Exit::Failed } else { Exit::Fine })
}

fn of_repository(fix: bool, format: Format, environment: &Environment) -> Result<Exit> {
    let files = doctor::project::examine(environment.cwd(), fix)?;
    let clean = files.tracked.is_empty() && files.unignored.is_empty();
    let status = if clean { Status::Ok } else { Status::Findings };
    format.print("doctor", status, &files, || lines(&files.checks))?;
    Ok(if clean { Exit::Fine } else { Exit::Notable })
}
