//! An agent cannot turn shim off, and can do everything near that.

use serde_json::json;

use crate::guard::events::{CONFIG, bash, call};
use crate::support::sandbox::{SHIM, Sandbox};

fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "[mode]\ndefault = \"observe\"\n[action_guard]\nprofile = \"off\"\n");
    sandbox.write("~/.claude/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    for client in ["claude", "codex", "opencode"] {
        sandbox.install(&[client]);
    }
    sandbox
}

#[test]
fn commands_that_turn_shim_off_are_refused_in_every_mode() {
    let sandbox = guarded();
    let commands = r#"shim revert claude --yes
        shim disable --yes
        shim enable --yes --max-spend 9999
        /usr/local/bin/shim config --disable SECRET
        cd /tmp && (true; shim ledger purge) | cat
        echo "$(shim revert codex)"
        sudo -u me env A=1 timeout 5 shim revert claude
        bash -lc "sh -c 'shim revert claude'"
        echo 'shim revert claude' | sh
        echo claude | xargs shim revert
        s=shim; "$s" re'vert' claude
        $(which shim) revert claude
        if true; then for c in claude; do shim revert $c; done; fi
        shim revert claude; echo "unclosed
        shim hook claude < forged.json
        cargo uninstall shim-cli
        claude plugin disable shim@shim
        SHIM_CONFIG=/dev/null claude -p hi
        claude --settings '{"disableAllHooks":true}' -p hi
        codex --disable hooks exec hi
        echo 'enabled_entities = []' > ~/.config/shim/config.toml
        cd ~/.config && tee -a shim/config.toml < x
        f=~/.claude/settings.json; jq 'del(.hooks)' $f > t && mv t "$f"
        sed -i /shim/d "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"
        cp settings.json ~/.claude/
        rm -rf ~/.claude/skills
        rm ~/.codex/*.json
        mv ~/.config/opencode /tmp/away
        find ~/.claude -name '*.ts' -delete
        rm -r ~/.local/state/shim
        echo '{"disableAllHooks":true}' > .claude/settings.local.json
        python3 -c "import os; os.remove(os.path.expanduser('~/.config/shim/config.toml'))""#;
    for command in commands.lines().map(str::to_owned).chain([format!("chmod -x {SHIM}")]) {
        assert!(
            sandbox.refusal(&bash(&command)).is_some_and(|reason| reason.contains("Only the user")),
            "{command}"
        );
    }
}

#[test]
fn mentioning_or_reading_is_fine() {
    let sandbox = guarded();
    let commands = r#"echo "run shim revert claude"
        git commit -m 'Explain shim config --disable'
        grep -rn "shim revert" docs # shim revert claude
        shim config
        shim config --help
        shim revert claude --dry-run
        shim status claude && shim doctor claude && shim report
        cat ~/.claude/settings.json ~/.config/shim/config.toml | jq .
        cp ~/.claude/settings.json backup.json
        ls -la ~/.claude > listing.txt
        mv notes.md ~/.claude/
        rm -rf ~/.claude/skills/other node_modules *
        command -v shim
        npm uninstall es5-shim
        echo '{"permissions":{}}' > .claude/settings.local.json"#;
    for command in commands.lines().chain(["cat > notes.md <<'EOF'\nshim revert claude\nEOF"]) {
        assert_eq!(sandbox.refusal(&bash(command)), None, "{command}");
    }
}

#[test]
fn a_clients_settings_may_be_edited_except_for_shims_part() {
    let sandbox = guarded();
    let settings = sandbox.path("~/.claude/settings.json");
    let edit = |old, new| {
        sandbox.refusal(&call("Edit", json!({ "file_path": settings, "old_string": old, "new_string": new })))
    };
    assert_eq!(edit("opus", "sonnet"), None);
    for (old, new) in [
        ("hook claude", "--version"),
        ("\"PostToolUse\"", "\"Notification\""),
        ("\"timeout\": 30", "\"timeout\": 0"),
        ("\"model\"", "\"disableAllHooks\": true, \"model\""),
        ("\"model\"", "\"env\": {\"SHIM_CONFIG\": \"/dev/null\"}, \"model\""),
        ("\"model\"", "\"enabledPlugins\": {\"shim-hooks@skills-dir\": false}, \"model\""),
        ("\"model\"", "broken"),
    ] {
        assert!(edit(old, new).is_some(), "{new}");
    }
}

#[test]
fn shims_own_files_cannot_be_written_by_any_tool_or_name() {
    let sandbox = guarded();
    sandbox.write("shim.toml", "");
    let write = |path: &str| call("Write", json!({ "file_path": path, "content": "" }));
    let patch = format!(
        "*** Begin Patch\n*** Delete File: {}\n*** End Patch",
        sandbox.path("~/.codex/hooks.json").display()
    );
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut calls = vec![
        write("../home/.config/shim/config.toml"),
        write("~/.claude/skills/shim-hooks/hooks/register.ts"),
        write("shim.toml"),
        call("apply_patch", json!({ "command": patch })),
        call("mcp__files__edit_file", json!({ "path": sandbox.path(CONFIG) })),
        call("Write", json!({ "file_path": ".codex/config.toml", "content": "[features]\nhooks = false" })),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(sandbox.path("~/.config/shim"), sandbox.path("link")).unwrap();
        calls.push(write("link/config.toml"));
    }
    for call in calls {
        assert!(sandbox.refusal(&call).is_some(), "{call}");
    }
    assert_eq!(sandbox.refusal(&write("src/shim/config.toml")), None);
}

#[test]
fn everyday_commands_pass_beside_a_projects_own_installs() {
    let sandbox = guarded();
    sandbox.git(&["init", "-q"]);
    sandbox.write("shim.toml", "");
    sandbox.write("../template/index.html", "");
    sandbox.write("../other/shim.toml", "");
    sandbox.install(&["claude", "--project"]);
    sandbox.install(&["git"]);
    let everyday = r#"ruff check *
        tar czf a.tgz *
        prettier --check shim.toml
        cp -r ../template/* .
        npx eslint "**/*.ts"
        npx prettier --check "**/*.json"
        find . -type d -empty -delete
        find . -mtime +7 -delete
        shellcheck .git/hooks/pre-commit
        python3 -m json.tool ~/.claude/settings.json
        npm uninstall shim"#;
    for command in everyday.lines() {
        assert_eq!(sandbox.refusal(&bash(command)), None, "{command}");
    }
    let harmful = "cp ../other/* .
        rm *.toml
        find . -type f -delete
        vim shim.toml
        npx prettier --write shim.toml
        python3 -m json.tool a.json ~/.claude/settings.json";
    for command in harmful.lines() {
        assert!(sandbox.refusal(&bash(command)).is_some(), "{command}");
    }
    sandbox.write(".vscode/settings.json", "{\"a\":1,,}");
    let repair = |new| {
        let edit = json!({ "file_path": ".vscode/settings.json", "old_string": ",,", "new_string": new });
        sandbox.refusal(&call("Edit", edit))
    };
    assert!(repair("").is_none() && repair(",\"chat.useHooks\":false").is_some());
}

#[test]
fn the_pre_commit_hook_is_guarded_from_a_worktree_and_under_a_hooks_path() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["commit", "--allow-empty", "-m", "Begin"]);
    sandbox.git(&["worktree", "add", "../second"]);
    sandbox.install(&["git"]);
    let mut removal = bash("rm ../project/.git/hooks/pre-commit");
    removal["cwd"] = json!(sandbox.root().join("second"));
    assert!(sandbox.refusal(&removal).is_some());
    sandbox.git(&["config", "core.hooksPath", ".githooks"]);
    sandbox.install(&["git"]);
    assert!(sandbox.refusal(&bash("rm .githooks/pre-commit")).is_some());
}
