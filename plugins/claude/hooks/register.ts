// Written by `shim install`.
// Covers what Claude Code's command hooks cannot change: the prompt, failed tools, @file and
// CLAUDE.md. It also guards writes, in case those hooks did not load. It only carries text to
// `shim hook claude` and back, and withholds what it cannot carry.

const SHIM = "shim";

const UNREACHABLE =
  `shim could not inspect this, so it was withheld: ${SHIM} is missing or failed. ` +
  "Install shim and run `shim doctor claude`, or remove its plugin.";

/** Where a prompt comes from when a person typed it. */
const TYPED = ["composer", "bridge", "sdk", "unclassified"];
/** Rows in the client's own words, which hold the account's address. Only credentials are masked there. */
const CLIENT_ROWS = ["session_context", "environment", "remote_session_change"];
/** Rows that show files. */
const FILE_ROWS = ["file", "instructions", "nested_memory"];
/** Tools that store nothing, so that no placeholder in them can do harm. */
const LOOKING_TOOLS = ["Read", "Glob", "Grep", "WebFetch", "WebSearch", "ToolSearch"];

// The part of the client's interface that this module uses, as of Claude Code 2.1.358.
type Engine = {
  process: {
    run(argv: string[], init: { stdin: string }): Promise<{ exitCode: number; stdout: string }>;
  };
  session: { id(): Promise<string>; cwd(): Promise<string> };
  ui: { log(text: string): unknown };
};
type Block = {
  type: string;
  text?: string;
  content?: string | Block[];
  id?: string;
  input?: unknown;
  tool_use_id?: string;
  is_error?: boolean;
};
type Row = {
  door: string;
  origin: { tool?: string };
  message: { name?: string; role?: string; content: Block[] };
};
type Prompt = { text: string; origin: { kind: string }; command?: unknown; context?: string[] };
type Events = {
  "session.append": Row;
  "prompt.submit": Prompt;
  "command.run": { args: string; origin: { kind: string } };
  "skill.prompt": { skill: string; text: string };
  "tool.call": { tool: string };
};
type Hook<E> = ($: Engine, e: E, next: ((e: E) => Promise<object>) & { called?: boolean }) => unknown;
type On = <N extends keyof Events>(name: N, hook: Hook<Events[N]>) => { catch(hook: Hook<Events[N]>): void };

type Answer = { changed?: string[]; refusal?: string; to_model?: string; to_person?: string };

/** The arguments of the calls whose results are still to come, which name the file that was read. */
const calls = new Map<string | undefined, unknown>();

async function ask($: Engine, kind: string, texts: string[], about: object): Promise<Answer> {
  const event = {
    hook_event_name: `shim.${kind}`,
    session_id: await $.session.id(),
    cwd: await $.session.cwd(),
    ...about,
    texts,
  };
  const ran = await $.process.run([SHIM, "hook", "claude"], { stdin: JSON.stringify(event) });
  if (ran.exitCode !== 0) throw new Error(UNREACHABLE);
  // An answer that the client cut short does not parse, and is withheld like any other failure.
  const answer: Answer = ran.stdout ? JSON.parse(ran.stdout) : {};
  if (answer.to_person) $.ui.log(answer.to_person);
  return answer;
}

function askAboutPrompt($: Engine, text: string, origin: string): Promise<Answer> {
  const about = { stands_for: "UserPromptSubmit", source: origin };
  return ask($, TYPED.includes(origin) ? "prompt" : "other", [text], about);
}

/** `blocks` with `change` applied to each of their texts, in order. */
function mapTexts(blocks: Block[], change: (text: string) => string): Block[] {
  return blocks.map((block) => {
    if (block.type === "text" && block.text) return { ...block, text: change(block.text) };
    if (block.type !== "tool_result" || !block.content) return block;
    const { content } = block;
    return { ...block, content: typeof content === "string" ? change(content) : mapTexts(content, change) };
  });
}

function withTexts(row: Row, change: (text: string) => string): Row {
  return { ...row, message: { ...row.message, content: mapTexts(row.message.content, change) } };
}

/** What kind of text a row is, and where it comes from. */
function describe(row: Row, texts: string[]): [string, object] {
  const result = row.message.content.find((block) => block.type === "tool_result");
  if (result) {
    const about = { tool_name: row.origin.tool, tool_input: calls.get(result.tool_use_id) };
    calls.delete(result.tool_use_id);
    return result.is_error
      ? ["result", { ...about, stands_for: "PostToolUseFailure" }]
      : ["rendered", { ...about, stands_for: "PostToolUse" }];
  }
  const name = row.message.name ?? row.door;
  if (!FILE_ROWS.includes(name)) return [CLIENT_ROWS.includes(name) ? "client" : "other", { source: name }];
  const paths = [...texts.join("\n").matchAll(/"file_path":"([^"]+)"|^Contents of (.+?)(?: \(.*\))?:$/gm)];
  // A path may excuse findings through the allowlist, so it must be the row's only one.
  return ["file", { source: paths.length === 1 ? (paths[0]?.[1] ?? paths[0]?.[2]) : name }];
}

async function inspected($: Engine, row: Row): Promise<Row> {
  const texts: string[] = [];
  withTexts(row, (text) => {
    texts.push(text);
    return text;
  });
  const [kind, about] = describe(row, texts);
  if (texts.length === 0) return row;
  const { changed, refusal, to_model } = await ask($, kind, texts, about);
  if (refusal) return withTexts(row, () => refusal);
  if (!changed && !to_model) return row;
  const left = changed ?? texts;
  return withTexts(row, () => {
    const text = left.shift() ?? UNREACHABLE;
    return left.length === 0 && to_model ? `${text}\n\n${to_model}` : text;
  });
}

export function register(on: On) {
  on("prompt.submit", async ($, e, next) => {
    // The client takes no change to a slash command here. `command.run` has masked its arguments.
    if (e.command) return next(e);
    const { changed, refusal, to_model } = await askAboutPrompt($, e.text, e.origin.kind);
    if (refusal) return { drop: refusal };
    const context = to_model ? [...(e.context ?? []), to_model] : e.context;
    return next(changed ? { ...e, text: changed.join(""), context } : e);
  }).catch((_$, e, next) => (next.called ? next(e) : { drop: UNREACHABLE }));

  on("command.run", async ($, e, next) => {
    if (!e.args) return next(e);
    const { changed, refusal } = await askAboutPrompt($, e.args, e.origin.kind);
    return refusal ? { text: refusal } : next({ ...e, args: changed?.join("") ?? e.args });
    // Rows are withheld while shim is missing, so a command such as /plugin may still run.
  }).catch((_$, e, next) => next(e));

  // The client takes no change to the row that holds an MCP server's skill.
  on("skill.prompt", async ($, e, next) => {
    const { changed, refusal } = await ask($, "other", [e.text], { source: `skill ${e.skill}` });
    return next({ ...e, text: refusal ?? changed?.join("") ?? e.text });
  }).catch((_$, e, next) => next(next.called ? e : { ...e, text: UNREACHABLE }));

  on("tool.call", async ($, e, next) => {
    if (LOOKING_TOOLS.includes(e.tool)) return next(e);
    const about = { stands_for: "PreToolUse", tool_name: e.tool, tool_input: e };
    const { refusal } = await ask($, "write", [], about);
    return refusal ? { deny: refusal } : next(e);
  }).catch((_$, e, next) => (next.called ? next(e) : { deny: UNREACHABLE }));

  on("session.append", async ($, e, next) => {
    for (const block of e.message.content) {
      if (block.type === "tool_use") calls.set(block.id, block.input);
    }
    // A row with no role is never sent, and the model's own rows have been there already.
    return next(e.message.role === "user" ? await inspected($, e) : e);
  }).catch((_$, e, next) => next(next.called ? e : withTexts(e, () => UNREACHABLE)));
}
