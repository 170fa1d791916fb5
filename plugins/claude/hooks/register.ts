// Written by `shim install`.
// Covers what Claude Code's command hooks cannot change: the prompt, failed tools, @file and
// CLAUDE.md. It also sees a write before the client checks it, so shim can put values back there.
// It only carries text to `shim hook claude` and back, and withholds what it cannot carry.

const SHIM = "shim";

const UNREACHABLE =
  `shim could not inspect this, so it was withheld: ${SHIM} is missing or failed. ` +
  "Install shim and run `shim doctor claude`, or remove its plugin.";

const ASK_PERSON = { decision: "ask", reason: "This edit holds a value that shim keeps from every model." };

/** Where a prompt comes from when a person typed it. */
const TYPED = ["composer", "bridge", "sdk", "unclassified"];
/** Rows in the client's own words, which hold the account's address. Only credentials are masked there. */
const CLIENT_ROWS = ["session_context", "environment", "remote_session_change"];
/** Rows that show files. */
const FILE_ROWS = ["file", "instructions", "nested_memory"];
/** All tools but those that the command hook can judge alone, since they store nothing. */
const JUDGED_TOOLS = /^(?!(Glob|Grep|WebFetch|WebSearch|ToolSearch)$)/;
/** A longer event gets a process of its own, which can say that it is too large. */
const MAX_LINE_LENGTH = 1 << 20;
const MAX_IDLE_PROCESSES = 2;

// The part of the client's interface that this module uses, as of Claude Code 2.1.358.
type Engine = {
  process: {
    run(argv: string[], init: { stdin: string }): Promise<{ exitCode: number; stdout: string }>;
    open(request: { argv: string[] }): Promise<{ token: unknown }>;
    send(request: { token: unknown; text: string }): Promise<void>;
    read(request: { token: unknown }): Promise<{ stream?: string; text?: string; exit?: unknown }>;
    close(request: { token: unknown }): Promise<void>;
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
  "tool.call": { tool: string; tool_use_id?: string };
  "tool.judge": { tool_use_id: string };
};
type Hook<E> = ($: Engine, e: E, next: ((e: E) => Promise<object>) & { called?: boolean }) => unknown;
type On = <N extends keyof Events>(
  name: N,
  ...rest: [hook: Hook<Events[N]>] | [matcher: object, hook: Hook<Events[N]>]
) => { catch(hook: Hook<Events[N]>): void };

type Answer<Changed = string[]> = {
  changed?: Changed;
  refusal?: string;
  to_model?: string;
  to_person?: string;
};

/** The arguments of the calls whose results are still to come, which name the file that was read. */
const calls = new Map<string | undefined, unknown>();

/** The calls that hold a value which shim put back. */
const restored = new Set<string | undefined>();

/** Processes of shim's that wait for an event. One is listed only between events, so answers cannot cross. */
const idle: unknown[] = [];

async function fromWaitingProcess($: Engine, event: string): Promise<string> {
  const token = idle.pop() ?? (await $.process.open({ argv: [SHIM, "hook", "claude", "--lines"] })).token;
  let line = "";
  try {
    await $.process.send({ token, text: `${event}\n` });
    while (!line.endsWith("\n")) {
      const piece = await $.process.read({ token });
      if (piece.exit) throw new Error(UNREACHABLE);
      if (piece.stream === "stdout") line += piece.text;
    }
    return line;
  } finally {
    if (line.endsWith("\n") && idle.length < MAX_IDLE_PROCESSES) idle.push(token);
    else await $.process.close({ token });
  }
}

async function fromNewProcess($: Engine, event: string): Promise<string> {
  const ran = await $.process.run([SHIM, "hook", "claude"], { stdin: event });
  if (ran.exitCode !== 0) throw new Error(UNREACHABLE);
  return ran.stdout;
}

async function ask<Changed = string[]>(
  $: Engine,
  kind: string,
  texts: string[],
  about: object,
): Promise<Answer<Changed>> {
  const event = JSON.stringify({
    hook_event_name: `shim.${kind}`,
    session_id: await $.session.id(),
    cwd: await $.session.cwd(),
    ...about,
    texts,
  });
  const printed = await (event.length > MAX_LINE_LENGTH
    ? fromNewProcess($, event)
    : fromWaitingProcess($, event).catch(() => fromNewProcess($, event)));
  // An answer that the client cut short does not parse, and is withheld like any other failure.
  const answer: Answer<Changed> = JSON.parse(printed.trim() || "{}");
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

  on("tool.call", { tool: JUDGED_TOOLS }, async ($, e, next) => {
    const about = { stands_for: "PreToolUse", tool_name: e.tool, tool_input: e };
    // No command hook runs before Read, which is called too often to start a process for.
    const { refusal, changed } = await ask<typeof e>($, e.tool === "Read" ? "call" : "write", [], about);
    if (changed) restored.add(e.tool_use_id);
    return refusal ? { deny: refusal } : next(changed ?? e);
  }).catch((_$, e, next) => (next.called ? next(e) : { deny: UNREACHABLE }));

  // Auto mode would show such a call to its classifier, which is a model.
  on("tool.judge", (_$, e, next) => (restored.has(e.tool_use_id) ? ASK_PERSON : next(e))).catch(
    () => ASK_PERSON,
  );

  on("session.append", async ($, e, next) => {
    for (const block of e.message.content) {
      if (block.type === "tool_use") calls.set(block.id, block.input);
    }
    // A row with no role is never sent, and the model's own rows have been there already.
    return next(e.message.role === "user" ? await inspected($, e) : e);
  }).catch((_$, e, next) => next(next.called ? e : withTexts(e, () => UNREACHABLE)));
}
