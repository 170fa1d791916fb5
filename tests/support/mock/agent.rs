//! How each real coding agent is started against the mock, with made-up keys.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::Mock;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Copilot,
    OpenCode,
}

/// A program under `.clients/`. Its absence fails the test.
pub fn installed(relative: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".clients").join(relative);
    assert!(path.exists(), "{} is missing: run .ci/clients", path.display());
    path
}

/// The `command` and `args` of a stdio MCP server with the tools `echo`, `read` and `fail`, and `padding`
/// more that only take up room.
pub fn mcp_server(padding: usize) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support/mcp-server.js");
    json!({ "command": "node", "args": [script, padding.to_string()] })
}

impl Agent {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::OpenCode];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::OpenCode => "opencode",
        }
    }

    pub fn program(self) -> PathBuf {
        installed(&format!("node_modules/.bin/{}", self.name()))
    }

    /// The arguments of a headless run in which tools need no approval, with `extra` before the prompt.
    pub fn headless(self, extra: &[String], prompt: &str) -> Vec<String> {
        let (before, after): (&[&str], &[&str]) = match self {
            Self::Claude => (&["--allowedTools", "Read,Write,Edit,Bash,Agent,ToolSearch"], &["-p"]),
            // Codex's own sandbox needs kernel features that a container may lack.
            Self::Codex => (&["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"], &[]),
            Self::Gemini => (&["--skip-trust", "--yolo"], &["-p"]),
            Self::Copilot => (&["--allow-all-tools"], &["-p"]),
            Self::OpenCode => (&["run"], &[]),
        };
        let all = before.iter().copied().chain(extra.iter().map(String::as_str)).chain(after.iter().copied());
        all.chain([prompt]).map(str::to_owned).collect()
    }

    /// Gives `command`, whose environment the caller has emptied, a made-up key and the mock as its only way out.
    pub fn aim(self, command: &mut Command, mock: &Mock, home: &Path) {
        command.envs(mock.environment()).env("TERM", "xterm-256color");
        // Cloud SDKs would otherwise ask the machine's metadata service for credentials, past any proxy.
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("METADATA_SERVER_DETECTION", "none");
        match self {
            Self::Claude => command
                .env("ANTHROPIC_API_KEY", Self::KEY)
                .env("CLAUDE_CODE_TMPDIR", home.join("claude-temp"))
                .env("DISABLE_AUTOUPDATER", "1"),
            Self::Codex => {
                command.env("CODEX_API_KEY", Self::KEY).env("CODEX_CA_CERTIFICATE", mock.ca_file())
            }
            Self::Gemini => command.env("GEMINI_API_KEY", Self::KEY),
            Self::Copilot => command
                .env("COPILOT_GITHUB_TOKEN", format!("gho_{}", "m".repeat(36)))
                .env("COPILOT_AUTO_UPDATE", "false"),
            Self::OpenCode => command.env("ANTHROPIC_API_KEY", Self::KEY),
        };
    }

    pub const KEY: &str = "made-up-key-for-the-mock";

    /// Swaps the key that [`Self::aim`] gave for a made-up subscription.
    pub fn sign_in(self, command: &mut Command, home: &Path) {
        let write = |name: &str, content: Value| {
            std::fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            std::fs::write(home.join(name), content.to_string()).unwrap();
        };
        let now = jiff::Timestamp::now();
        let tomorrow = now.as_second() + 86_400;
        match self {
            Self::Claude => {
                let token = format!("sk-ant-oat01-{}", "m".repeat(40));
                command.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", token);
            }
            Self::Codex => {
                let account = json!({ "chatgpt_account_id": "mock", "chatgpt_plan_type": "plus" });
                let claims = json!({ "exp": tomorrow, "https://api.openai.com/auth": account });
                let segments = [json!({ "alg": "none" }), claims, json!("unsigned")];
                let token =
                    segments.map(|segment| BASE64_URL_SAFE_NO_PAD.encode(segment.to_string())).join(".");
                let tokens = json!({ "id_token": token, "access_token": token, "refresh_token": "mock", "account_id": "mock" });
                write(
                    ".codex/auth.json",
                    json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now }),
                );
                command.env_remove("CODEX_API_KEY");
            }
            Self::Gemini => {
                let tokens = json!({ "access_token": "mock", "refresh_token": "mock", "expiry_date": tomorrow * 1000 });
                write(".gemini/oauth_creds.json", tokens);
                command.env_remove("GEMINI_API_KEY").env("GOOGLE_GENAI_USE_GCA", "true");
            }
            Self::Copilot | Self::OpenCode => panic!("{self:?} has no second way to sign in"),
        }
    }
}
