// Written by `shim install`.
// OpenCode has no command hooks, so this plugin carries each text to `shim hook opencode` and back.
// It withholds what it cannot carry.

import { spawn } from "node:child_process";

const SHIM = "shim";

const UNREACHABLE =
  `shim could not inspect this, so it was withheld: ${SHIM} is missing or failed. ` +
  "Run `shim doctor opencode`, or remove its plugin.";
/** shim gives up well before this. */
const TIMEOUT_MS = 30_000;

/**
 * The part of OpenCode's interface that this plugin uses, as of 1.19.5.
 * @typedef {{ changed?: any, refusal?: string, to_model?: string, to_person?: string }} Answer
 * @typedef {{ tool: string, sessionID: string, callID: string, args?: unknown }} Call
 * @typedef {{ output?: string, written?: object }} Metadata
 * @typedef {{ input?: object, output?: string, error?: string, metadata?: Metadata }} State
 * @typedef {{ type: string, sessionID: string, text?: string, synthetic?: boolean, filename?: string }} Part
 * @typedef {Part & Partial<Call> & { state?: State, resource?: { text?: string } }} AnyPart
 * @typedef {{ sessionID?: string, info?: { id: string, parentID?: string } }} Properties
 * @typedef {[holder: Record<string, any> | undefined, key: string]} Slot A place that may hold a text.
 */

/** @type {(event: object) => Promise<Answer>} */
const run = (event) =>
  new Promise((resolve) => {
    const child = spawn(SHIM, ["hook", "opencode"], {
      stdio: ["pipe", "pipe", "ignore"],
      timeout: TIMEOUT_MS,
    });
    const fail = () => resolve({ refusal: UNREACHABLE });
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => {
      printed += chunk;
    });
    child.on("error", fail).on("close", (code) => {
      try {
        code === 0 ? resolve(JSON.parse(printed || "{}")) : fail();
      } catch {
        fail();
      }
    });
    child.stdin.on("error", fail).end(JSON.stringify(event));
  });

/** @param {{ directory: string, client: { tui: { showToast(toast: object): Promise<unknown> } } }} context */
export const Shim = async ({ directory, client }) => {
  /** A subagent's session shares its parent's placeholders. @type {Map<string, string>} */
  const parents = new Map();
  /** @type {Set<string>} */
  const conversations = new Set();
  /** The calls whose results were masked before OpenCode stored them. @type {Set<string | undefined>} */
  const inspected = new Set();
  /**
   * The arguments that the model wrote, for the calls that shim changed. OpenCode stores a call's arguments
   * and sends them back, so a value that was put into them must come out again.
   * @type {Map<string | undefined, object>}
   */
  const written = new Map();
  /** Answers about what OpenCode builds anew for each request. @type {Map<string, Answer>} */
  const remembered = new Map();

  /** @type {(session: string) => string} */
  const rootOf = (session) => {
    const parent = parents.get(session);
    return parent ? rootOf(parent) : session;
  };

  /** @type {(message: string) => void} */
  const tell = (message) => {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };

  /** @type {(kind: string, session: string, about?: object) => Promise<Answer>} */
  const ask = async (kind, session, about) => {
    const session_id = rootOf(session);
    conversations.add(session_id);
    const answer = await run({ hook_event_name: `shim.${kind}`, session_id, cwd: directory, ...about });
    if (answer.to_person) tell(answer.to_person);
    return answer;
  };

  /**
   * Puts shim's answer in place of the texts in `slots`, and gives its refusal, if any.
   * @type {(kind: string, session: string, slots: Slot[], about: object, repeats?: boolean) => Promise<string | undefined>}
   */
  const mask = async (kind, session, slots, about, repeats = false) => {
    const filled = slots.flatMap(([holder, key]) =>
      typeof holder?.[key] === "string" ? [{ holder, key }] : [],
    );
    if (filled.length === 0) return undefined;
    const texts = filled.map(({ holder, key }) => holder[key]);
    const memo = repeats ? JSON.stringify([session, texts]) : "";
    const answer = remembered.get(memo) ?? (await ask(kind, session, { ...about, texts }));
    if (repeats && !answer.refusal) remembered.set(memo, answer);
    filled.forEach(({ holder, key }, index) => {
      const note = index === filled.length - 1 && answer.to_model ? `\n\n${answer.to_model}` : "";
      holder[key] = answer.refusal ?? (answer.changed ?? texts)[index] + note;
    });
    return answer.refusal;
  };

  /** @type {(session: string) => Promise<void>} */
  const end = async (session) => {
    if (conversations.has(session)) await ask("end", session);
    conversations.delete(session);
  };

  return {
    /** @type {(input: { sessionID: string }, output: { parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      /** @type {(synthetic: boolean) => Slot[]} */
      const slots = (synthetic) =>
        parts.filter((part) => !part.synthetic !== synthetic).map((part) => [part, "text"]);
      const kind = parents.has(sessionID) ? "other" : "prompt";
      const refusal = await mask(kind, sessionID, slots(false), {
        stands_for: "chat.message",
        source: "subagent",
      });
      if (refusal) {
        tell(refusal);
        throw new Error(refusal);
      }
      const files = parts.filter((part) => part.type === "file");
      await mask("file", sessionID, slots(true), {
        source: files.length === 1 ? files[0]?.filename : "@file",
      });
    },

    /** @type {(call: Call, output: { args: object }) => Promise<void>} */
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const about = { stands_for: "tool.execute.before", tool_name: tool, tool_input: args };
      const { refusal, changed } = await ask("call", sessionID, about);
      if (refusal) throw new Error(refusal);
      if (changed) written.set(callID, { ...args });
      Object.assign(args, changed);
    },

    /** @type {(call: Call, output?: { output?: string, content?: AnyPart[], metadata?: Metadata }) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      // The metadata is stored with the call, so a resumed conversation has them too.
      if (output && written.has(callID))
        output.metadata = { ...output.metadata, written: written.get(callID) };
      /** @type {Slot[]} */
      const blocks = (output?.content ?? []).map((block) => [block.resource ?? block, "text"]);
      const about = { stands_for: "tool.execute.after", tool_name: tool, tool_input: args };
      await mask("result", sessionID, [[output, "output"], ...blocks], about);
      inspected.add(callID);
    },

    // A tool that fails or is interrupted, and a command that the person runs, pass no hook above.
    /** @type {(input: object, output: { messages: { parts: AnyPart[] }[] }) => Promise<void>} */
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const { state, callID, tool, sessionID } of messages.flatMap((message) => message.parts)) {
        if (state) state.input = written.get(callID) ?? state.metadata?.written ?? state.input;
        if (!state || (inspected.has(callID) && !state.error)) continue;
        /** @type {Slot[]} */
        const slots = state.error
          ? [
              [state.metadata, "output"],
              [state, "error"],
              // A call that failed was stored as shim had changed it, perhaps by an earlier process.
              ...Object.keys(state.input ?? {}).map((key) => /** @type {Slot} */ ([state.input, key])),
            ]
          : [[state, "output"]];
        const about = { stands_for: "tool.execute.after", tool_name: tool, tool_input: state.input };
        await mask("result", sessionID, slots, about, true);
      }
    },

    // AGENTS.md is part of the system prompt.
    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID = "" }, { system }) => {
      /** @type {Slot[]} */
      const slots = system.map((_text, index) => [system, String(index)]);
      await mask("other", sessionID, slots, { source: "instructions" }, true);
    },

    /** @type {(input: { event: { type: string, properties: Properties } }) => Promise<void>} */
    event: async ({ event: { type, properties } }) => {
      const { info, sessionID } = properties;
      if (type.startsWith("session.") && info?.parentID) parents.set(info.id, info.parentID);
      if (type === "session.idle" && sessionID && conversations.has(sessionID)) await ask("stop", sessionID);
      if (type === "session.deleted" && info) await end(info.id);
    },

    dispose: async () => {
      await Promise.all([...conversations].map(end));
    },
  };
};
