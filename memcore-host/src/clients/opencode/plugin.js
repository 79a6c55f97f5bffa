// Written by `memcore init`, which replaces this file and removes it again.
//
// It passes OpenCode's callbacks to `memcore hook`, and holds no rule of its own. The hook does
// nothing outside a repository that was set up. A callback that throws denies the tool call, so
// only a pause may throw.

import { execFile } from "node:child_process";

const program = "PROGRAM";
const TIMEOUT_MS = 5000;

/**
 * The threads that an event is about.
 * @typedef {{session: string, parent?: string}} Thread
 */

/**
 * What the hook asks for: text to add, a reason to deny, or arguments to send along.
 * @typedef {{add?: string, deny?: string, args?: object}} Answer
 */

/**
 * Returns the variables that tell the command whose shell it is in.
 * @param {Thread | undefined} thread
 */
function variables(thread) {
  return {
    MEMCORE_OPENCODE_SESSION: thread?.session ?? "",
    MEMCORE_OPENCODE_PARENT: thread?.parent ?? "",
  };
}

/**
 * Runs the hook. If it is missing, slow or broken, the answer is empty.
 * @param {string} cwd
 * @param {Thread} thread
 * @param {object} fields
 * @returns {Promise<Answer>}
 */
function runHook(cwd, thread, fields) {
  const options = { cwd, timeout: TIMEOUT_MS, env: { ...process.env, ...variables(thread) } };
  return new Promise((resolve) => {
    const hook = execFile(program, ["hook", "--client", "opencode"], options, (_, output) =>
      resolve(output),
    );
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify({ ...fields, ...thread, cwd }));
  })
    .then((output) => JSON.parse(output) ?? {})
    .catch(() => ({}));
}

/** @param {{client: any, directory: string}} context */
export const memcore = async ({ client, directory }) => {
  /** @type {Map<string, Promise<Thread | undefined>>} */
  const threads = new Map();

  /**
   * Looks a session up once, and tells the hook that it has started. A session that cannot be
   * looked up may be a subagent, so the hook is not asked about it.
   * @param {string} session
   */
  const threadOf = (session) => {
    const start = async () => {
      const { data } = await client.session.get({ path: { id: session } });
      const thread = { session: data.id, parent: data.parentID };
      await runHook(directory, thread, { event: "session.start" });
      return thread;
    };
    const thread = threads.get(session) ?? start().catch(() => void threads.delete(session));
    threads.set(session, thread);
    return thread;
  };

  /** @type {(session: string, fields: object) => Promise<Answer>} */
  const ask = async (session, fields) => {
    const thread = await threadOf(session);
    return thread ? runHook(directory, thread, fields) : {};
  };

  /** @type {Record<string, (input: any, output: any) => Promise<void>>} */
  const callbacks = {
    config: async (config) => {
      const server = { type: "local", command: [program, "mcp", "--client", "opencode"] };
      config.mcp = { memcore: server, ...config.mcp };
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") {
        await ask(event.properties.sessionID, { event: event.type });
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((/** @type {any} */ it) => it.type === "text" && !it.synthetic);
      const prompt = typed.map((/** @type {any} */ it) => it.text).join("\n");
      const { add } = await ask(sessionID, { event: "chat.message", prompt });
      if (add) {
        // Parts are ordered by id, so this one follows the user's.
        const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}m`;
        const part = { type: "text", text: add, synthetic: true };
        parts.push({ ...part, id, sessionID, messageID: message.id });
      }
    },

    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const answer = await ask(sessionID, { event: "tool.execute.before", tool, args });
      if (answer.deny) {
        throw new Error(answer.deny);
      }
      Object.assign(args ?? {}, answer.args);
    },

    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      // An MCP tool's result is a list of parts.
      const parts = Array.isArray(result?.content) ? result.content : undefined;
      const output = parts?.map((/** @type {any} */ it) => it.text) ?? result?.output;
      if (output === undefined) {
        return;
      }
      const fields = { tool, args, output, exit: result.metadata?.exit };
      const { add } = await ask(sessionID, { event: "tool.execute.after", ...fields });
      if (add && parts) {
        parts.push({ type: "text", text: add });
      } else if (add) {
        result.output += `\n\n${add}`;
      }
    },

    "shell.env": async ({ sessionID }, { env }) => {
      Object.assign(env, variables(sessionID ? await threadOf(sessionID) : undefined));
    },
  };
  return callbacks;
};
