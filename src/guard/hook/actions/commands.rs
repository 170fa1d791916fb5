//! Which programs, with which options, do the things that the action guard watches for.

use crate::guard::hook::shell::{Step, UNKNOWN, among};

const DATABASE_CLIENTS: &str = "psql pgcli mysql mariadb sqlite3 sqlcmd duckdb clickhouse-client cqlsh \
    mongo mongosh redis-cli valkey-cli";
/// In lower case: SQL's verbs, then MongoDB's methods, then Redis's commands.
const CHANGING_VERBS: &str = "insert update delete drop truncate alter create grant revoke replace merge";
const CHANGING_METHODS: &str =
    "drop dropdatabase deleteone deletemany updateone updatemany insertone insertmany remove";
const CHANGING_KEYS: &str = "flushall flushdb del unlink set mset hset hdel lpush rpush sadd rename expire";

/// Package managers' options whose value is not a package. `--git` is left out, since its value is one.
const VALUED_OPTIONS: &str = "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url \
    --index --find-links --trusted-host --proxy --cert --timeout --retries --cache-dir --no-binary --only-binary \
    --platform --python --python-version --progress-bar --upgrade-strategy --config-settings --log --root --target \
    --file --filter --prefix -w --workspace --omit --include --loglevel --registry --cache --userconfig --tag \
    --before --cpu --os --install-strategy --reporter --store-dir --cache-folder --modules-folder --mode --cwd --dir \
    --network-timeout --network-concurrency --path --features -F --bin --example --profile --target-dir --config \
    --color --jobs -j --version --branch --rev --name --channel --group --extra --categories -tags -ldflags";

pub fn changes_database(step: &Step) -> bool {
    if !step.is(DATABASE_CLIENTS) {
        return step.is("dropdb dropuser pg_restore mongorestore") && !step.has("-l --list")
            || step.is("mysqladmin") && step.has("drop");
    }
    let attached = step.args.iter().map(|arg| {
        let (name, value) = arg.split_once('=').unwrap_or((arg, ""));
        // SQL's comments begin as long options do.
        if name.starts_with("--") && !name.contains(char::is_whitespace) { value } else { arg }
    });
    let texts: Vec<_> =
        attached.chain([step.input.as_str()]).map(|text| text.to_lowercase().replace("*/", ";")).collect();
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
    let runs_a_pipe =
        !step.fed_by.is_empty() && step.input.is_empty() && !step.has("-c --command -e --execute --eval");
    runs_a_file || runs_a_pipe || texts.iter().any(changes)
}

pub fn changes_privileges(step: &Step) -> bool {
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

pub fn uploads(step: &Step) -> bool {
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
pub fn installs_package(step: &Step) -> bool {
    let names_one = |args: &[String]| {
        args.iter().enumerate().any(|(at, arg)| {
            let is_local = arg.starts_with(['-', '.', '/', UNKNOWN])
                || arg.starts_with("dist/")
                || arg.parse::<u64>().is_ok();
            !is_local && (at == 0 || !among(&args[at - 1], VALUED_OPTIONS))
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
