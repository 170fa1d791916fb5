//! `shim install`

use super::hook_change::{Change, Options};
use super::output::Exit;
use crate::environment::Environment;
use crate::failure::Result;
use crate::guard::doctor::client::{cautions, second_install, skipped_file};
use crate::setup::target::{Place, Program, Target};

/// Add shim's hooks to a client, or its pre-commit hook, workflow or skill
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim install claude\n  shim install codex --project --dry-run\n  shim install git"
)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let (target, program) = (self.options.target, Program::current(environment)?);
        let place = target.place(self.options.project, environment)?;
        let shared = place.is_shared()?;
        let plan = place.install(&program.name(shared))?;
        let mut warnings = Vec::new();
        if shared && !program.is_on_path {
            warnings.push("This shim is not on PATH, so the hook names a path of this machine. To share the hook, put shim on PATH and install again.".into());
        }
        if let Place::Hooks(hooks) = &place {
            warnings.extend(cautions(hooks));
            warnings.extend(skipped_file(hooks, environment));
            warnings.extend(second_install(hooks, environment));
        }
        let (done, nothing_to_do) =
            (format!("Installed {}.", target.title()), format!("{} is installed already.", target.title()));
        let change = Change {
            command: "install",
            place,
            plan,
            done,
            nothing_to_do,
            warnings,
            next_step: next_step(target),
        };
        change.carry_out(&self.options, environment)
    }
}

fn next_step(target: Target) -> Option<String> {
    Some(match target {
        Target::Client(agent) => {
            let (title, id) = (agent.title(), agent.id());
            match &agent.hooks.layout.review {
                Some(review) => format!("Start {title} and trust shim's hooks when it asks, or under {}: it skips them until then. Check with `shim doctor {id}`.", review.command),
                None => format!("Restart {title}. `shim doctor {id}` shows what is covered."),
            }
        }
        Target::Github => "Set the repository variable SHIM_GIT_URL to the git URL of shim's source, from which the workflow builds it: `gh variable set SHIM_GIT_URL`. Then commit the workflow.".into(),
        Target::Git | Target::Skill => return None,
    })
}
