//! The action guard: calls that are risky whatever text they carry. It goes by names and options,
//! so it is a heuristic, not a sandbox.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::shell::{Access, Effect, Script, Step, UNKNOWN, among, real};
use crate::environment::Environment;
use crate::settings::{ActionGuard, Profile};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Denied,
    EnvDump,
    SensitivePath,
    RecursiveRemoval,
    DatabaseChange,
    PrivilegeChange,
    Upload,
    PackageInstall,
    OpaqueCommand,
}

impl Risk {
    /// The name in the summary and in the `allow` list.
    pub fn name(self) -> &'static str {
        match self {
            Self::Denied => "deny-list",
            Self::EnvDump => "env-dump",
            Self::SensitivePath => "sensitive-path",
            Self::RecursiveRemoval => "recursive-removal",
            Self::DatabaseChange => "database-change",
            Self::PrivilegeChange => "privilege-change",
            Self::Upload => "upload",
            Self::PackageInstall => "package-install",
            Self::OpaqueCommand => "opaque-command",
        }
    }

    /// Completes "This call …".
    pub fn description(self) -> &'static str {
        match self {
            Self::Denied => "matches the action guard's deny list",
            Self::EnvDump => "prints a .env file (`shim keys FILE` lists its names without their values)",
            Self::SensitivePath => "reads or writes a file that holds credentials",
            Self::RecursiveRemoval => "removes a folder tree that is not inside the project",
            Self::DatabaseChange => "changes a database directly",
            Self::PrivilegeChange => "changes privileges or the system's setup",
            Self::Upload => "sends data to another host",
            Self::PackageInstall => "installs a package that the project does not declare",
            Self::OpaqueCommand => "runs code that cannot be read as plain commands",
        }
    }

    /// The deny list holds under every profile but `off`: whoever wrote an entry meant it.
    pub fn is_refused(self, profile: Profile) -> bool {
        self == Self::Denied || profile >= Profile::Recommended
    }
}

/// Files and folders under the home folder that hold credentials.
const HOME_SECRETS: &str = ".ssh .aws .gnupg .azure .kube/config .docker/config.json .config/gcloud \
    .config/gh/hosts.yml .netrc .npmrc .pypirc .pgpass .git-credentials .cargo/credentials.toml \
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json \
    Library/Keychains";
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/gshadow /etc/sudoers /etc/sudoers.d /etc/ssl/private";
const DATABASE_CLIENTS: &str = "psql pgcli mysql mariadb sqlite3 sqlcmd duckdb clickhouse-client cqlsh \
    mongo mongosh redis-cli valkey-cli";
/// In lower case: SQL's verbs, then MongoDB's methods, then Redis's commands.
const CHANGING_VERBS: &str = "insert update delete drop truncate alter create grant revoke replace merge";
const CHANGING_METHODS: &str =
    "drop dropdatabase deleteone deletemany updateone updatemany insertone insertmany remove";
const CHANGING_KEYS: &str = "flushall flushdb del unlink set mset hset hdel lpush rpush sadd rename expire";

pub struct Guard<'a> {
    rules: &'a ActionGuard,
    project: PathBuf,
    environment: &'a Environment,
}

impl<'a> Guard<'a> {
    pub fn new(rules: &'a ActionGuard, cwd: &Path, environment: &'a Environment) -> Self {
        let project = crate::install::repository_root(cwd).unwrap_or(cwd).to_owned();
        Self { rules, project, environment }
    }

    /// The risks of a command, and of the files that a tool names.
    pub fn risks(&self, script: &Script, files: &[Effect]) -> BTreeSet<Risk> {
        let mut risks = BTreeSet::new();
        if self.rules.profile == Profile::Off {
            return risks;
        }
        risks.extend(files.iter().filter_map(|effect| self.of_file(effect, false)));
        let mut all_allowed = true;
        for step in &script.steps {
            let line = step.line();
            if listed(&self.rules.deny, &line) {
                risks.insert(Risk::Denied);
            }
            let allowed = listed(&self.rules.allow, &line);
            all_allowed &= allowed;
            let of_files = step.effects().into_iter().filter_map(|effect| self.of_file(&effect, true));
            let found = of_files.filter(|_| !is_housekeeping(step)).chain(self.of_step(step, script));
            risks.extend(found.filter(|risk| !allowed || *risk == Risk::Denied));
        }
        if script.opaque && !all_allowed && self.rules.profile == Profile::Strict {
            risks.insert(Risk::OpaqueCommand);
        }
        risks.retain(|risk| {
            *risk == Risk::Denied || !self.rules.allow.iter().any(|entry| entry == risk.name())
        });
        risks
    }

    fn of_file(&self, effect: &Effect, by_command: bool) -> Option<Risk> {
        let path = &effect.path;
        let below_home =
            path.strip_prefix(self.environment.home()).ok().map(|rest| Path::new("~").join(rest));
        let spellings = [Some(path.as_path()), path.strip_prefix(&self.project).ok(), below_home.as_deref()];
        let on = |list| spellings.iter().flatten().any(|spelling| listed(list, &spelling.to_string_lossy()));
        if effect.access == Access::Unknown {
            None
        } else if on(&self.rules.deny) {
            Some(Risk::Denied)
        } else if on(&self.rules.allow) {
            None
        } else if by_command && effect.access == Access::Show && is_dotenv(path) {
            Some(Risk::EnvDump)
        } else {
            self.is_sensitive(path).then_some(Risk::SensitivePath)
        }
    }

    fn is_sensitive(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_public =
            name.ends_with(".pub") || among(&name, "known_hosts") || path.ends_with(".ssh/config");
        let in_home =
            HOME_SECRETS.split_ascii_whitespace().map(|secret| self.environment.home().join(secret));
        let mut places = in_home.chain(SYSTEM_SECRETS.split(' ').map(PathBuf::from));
        !is_public && (is_named_for_credentials(path) || places.any(|place| path.starts_with(place)))
    }

    fn of_step(&self, step: &Step, script: &Script) -> Option<Risk> {
        let downloaded = || script.steps[step.fed_by.clone()].iter().any(|source| source.is("curl wget"));
        let checks = [
            (self.removes_outside(step), Risk::RecursiveRemoval),
            (changes_database(step), Risk::DatabaseChange),
            (changes_privileges(step), Risk::PrivilegeChange),
            (uploads(step), Risk::Upload),
            (installs_package(step) || step.runs_its_input() && downloaded(), Risk::PackageInstall),
        ];
        checks.into_iter().find_map(|(found, risk)| found.then_some(risk))
    }

    /// Scratch folders are fair game. A path that begins with an unknown value cannot be judged.
    fn removes_outside(&self, step: &Step) -> bool {
        let recursive =
            step.is("rm") && (step.has_letter("rR") || step.has("--recursive")) || step.is("find");
        let scratch = ["/tmp", "/var/tmp"].into_iter().chain(self.environment.var("TMPDIR"));
        let scratch: Vec<_> = scratch.map(|folder| real(Path::new(folder))).collect();
        let (project, home) = (&self.project, self.environment.home());
        let is_outside = |path: &Path| {
            let (path, project, home) = (real(path), real(project), real(home));
            let below = |folder: &Path| path.starts_with(folder) && path != folder;
            let in_scratch =
                scratch.iter().any(|folder| below(folder) && (!below(&home) || folder.starts_with(&home)));
            let is_vital = project.starts_with(&path) && step.is("rm") || home.starts_with(&path);
            is_vital || !(path.starts_with(&project) || in_scratch)
        };
        let removed = step.effects().into_iter().filter(|effect| effect.access == Access::Remove);
        recursive && removed.into_iter().any(|effect| is_outside(&effect.path))
    }
}

/// Whether `text` matches an entry in which `*` stands for anything. An entry also matches the
/// command with more arguments, and the folder with everything in it.
fn listed(entries: &[String], text: &str) -> bool {
    entries.iter().any(|entry| {
        let mut parts = entry.trim().split('*');
        let after_first = parts.next().and_then(|first| text.strip_prefix(first));
        let last = parts.next_back();
        let rest =
            after_first.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
        let at_boundary = |rest: &str| rest.is_empty() || rest.starts_with([' ', '/']);
        rest.is_some_and(|rest| match last {
            Some(last) => rest.match_indices(last).any(|(at, _)| at_boundary(&rest[at + last.len()..])),
            None => at_boundary(rest) || entry.ends_with('/'),
        })
    })
}

fn is_template(name: &str) -> bool {
    name.split('.').any(|part| among(part, "example sample template dist defaults schema"))
}

fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let named_so = among(&name, ".env* .envrc") || name.starts_with(".env.") || name.ends_with(".env");
    named_so && !is_template(&name) && !path.is_dir()
}

/// Whether a file's name says that it holds credentials.
pub fn is_named_for_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_key = among(&extension, "key p12 pfx jks keystore ppk tfstate")
        || extension == "pem" && name.contains("key");
    let is_known =
        among(&name, "id_rsa id_dsa id_ecdsa id_ed25519 .netrc .pgpass .git-credentials credentials.json");
    is_dotenv(path) || (is_key || is_known) && !is_template(&name)
}

/// Setting a credential file up, as `cp .env.example .env` does, shows nothing of it. Nor does shim.
fn is_housekeeping(step: &Step) -> bool {
    let copies_a_template =
        step.is("cp") && step.operands().count() == 2 && step.operands().next().is_some_and(is_template);
    step.writes.is_empty() && (copies_a_template || step.is("chmod chown touch shim"))
}

fn changes_database(step: &Step) -> bool {
    if !step.is(DATABASE_CLIENTS) {
        return step.is("dropdb dropuser pg_restore mongorestore") && !step.has("-l --list")
            || step.is("mysqladmin") && step.has("drop");
    }
    let attached = step
        .args
        .iter()
        .map(|arg| if arg.starts_with("--") { arg.split_once('=').map_or("", |pair| pair.1) } else { arg });
    let texts: Vec<_> = attached.chain([step.input.as_str()]).map(str::to_lowercase).collect();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let changes = |text: &String| match step.program.as_str() {
        "redis-cli" | "valkey-cli" => {
            text.split_whitespace().next().is_some_and(|word| among(word, CHANGING_KEYS))
        }
        "mongo" | "mongosh" => text.split(|c| !is_word(c)).any(|word| among(word, CHANGING_METHODS)),
        _ => text.split([';', '\n', '(']).any(|statement| {
            statement
                .trim()
                .split_once(char::is_whitespace)
                .is_some_and(|(verb, _)| among(verb, CHANGING_VERBS))
        }),
    };
    let runs_a_file = step.is("psql") && step.has("-f --file") || !step.reads.is_empty();
    runs_a_file || texts.iter().any(changes)
}

fn changes_privileges(step: &Step) -> bool {
    let opens_up = |mode: &str| match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o6002 != 0,
        Err(_) => mode
            .split(',')
            .filter_map(|clause| clause.split_once(['+', '=']))
            .any(|(who, what)| what.contains('s') || what.contains('w') && who.contains(['o', 'a'])),
    };
    match step.program.as_str() {
        "chmod" => step.operands().next().is_some_and(opens_up),
        "chown" | "chgrp" => step
            .operands()
            .next()
            .is_some_and(|owner| owner.split(':').any(|name| among(name, "root 0 wheel"))),
        "systemctl" => !step.has("--user") && among(step.verb(), "enable disable mask start stop restart"),
        "crontab" => !step.has("-l"),
        "sysctl" => step.has("-w"),
        _ => step.is(
            "sudo doas su pkexec visudo passwd chpasswd useradd userdel usermod adduser groupadd gpasswd \
             setcap setenforce iptables nft ufw csrutil spctl",
        ),
    }
}

fn uploads(step: &Step) -> bool {
    let remote_url = || {
        let mut hosts = step.args.iter().filter_map(|arg| host_of(arg)).peekable();
        let bare_local = step.operands().any(|operand| is_local(operand) || operand.starts_with(':'));
        if hosts.peek().is_some() { hosts.any(|host| !is_local(host)) } else { !bare_local }
    };
    let target = step.operands().next_back().unwrap_or_default();
    let sends_input = !(step.fed_by.is_empty() && step.reads.is_empty() && step.input.is_empty());
    match step.program.as_str() {
        "curl" => {
            let long =
                step.has("--data --data-raw --data-binary --data-urlencode --json --form --upload-file");
            let short = step.args.iter().any(|arg| {
                let cluster = arg.strip_prefix('-').unwrap_or_default();
                cluster.trim_start_matches(['s', 'S', 'L', 'f', 'k', 'v', 'i']).starts_with(['d', 'F', 'T'])
            });
            (long || short) && !step.has("-G --get") && remote_url()
        }
        "wget" => step.has("--post-data --post-file --body-data --body-file") && remote_url(),
        "http" | "https" | "xh" => (sends_input || step.has("POST PUT PATCH")) && remote_url(),
        "scp" | "rsync" | "rclone" => target
            .split_once(':')
            .is_some_and(|(host, _)| host.len() > 1 && !host.contains('/') && !is_local(host)),
        "nc" | "ncat" | "netcat" | "socat" | "ssh" | "sftp" | "ftp" => {
            sends_input && !step.operands().any(is_local)
        }
        "aws" | "gsutil" | "gcloud" => step.has("cp mv sync rsync") && host_of(target).is_some(),
        "gh" => step.verb() == "gist" && step.has("create") || step.verb() == "release" && step.has("upload"),
        _ => step.writes.iter().filter_map(|path| path.strip_prefix("/dev/tcp/")).any(|host| !is_local(host)),
    }
}

/// What follows the scheme of a URL.
fn host_of(url: &str) -> Option<&str> {
    url.split_once("://")
        .filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()))
        .map(|(_, rest)| rest)
}

fn is_local(address: &str) -> bool {
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let name = host.split(':').next().unwrap_or_default();
    let is_loopback =
        name.parse::<std::net::Ipv4Addr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
    is_loopback || host.starts_with("[::1]") || name == "localhost" || name.ends_with(".localhost")
}

/// Restoring what a manifest or a lock file declares is not an install in this sense.
fn installs_package(step: &Step) -> bool {
    let names_one = |args: &[String]| {
        let valued = "-r --requirement -c --constraint -e --editable -i --index-url --path --filter --prefix \
            -w --workspace --omit --target --python --file";
        args.iter().enumerate().any(|(at, arg)| {
            let is_local = arg.starts_with(['-', '.', '/', UNKNOWN]) || arg.starts_with("dist/");
            !is_local && (at == 0 || !among(&args[at - 1], valued))
        })
    };
    let (verb, rest) = (step.verb(), step.after_verb());
    match step.program.as_str() {
        "npm" | "pnpm" | "yarn" | "bun" => among(verb, "install i add global") && names_one(rest),
        "uv" if among(verb, "pip tool") => {
            rest.split_first().is_some_and(|(verb, rest)| verb == "install" && names_one(rest))
        }
        "composer" => verb == "require",
        "poetry" | "pdm" | "bundle" => verb == "add",
        "dotnet" => step.has("package") && verb == "add" || verb == "tool" && step.has("install"),
        "go" => among(verb, "get install") && names_one(rest),
        "pacman" => step.has("-S -Sy -Syu"),
        _ => {
            let manager = step
                .is("pip pip3 pipx uv pipenv conda mamba micromamba cargo gem brew apt apt-get \
                 dnf yum zypper apk snap choco winget scoop");
            manager && among(verb, "install add") && names_one(rest)
        }
    }
}
