// Claude's memory tool, backed by `memcore serve`. docs/server.md says how to run it.

import Anthropic from "@anthropic-ai/sdk";
import { betaMemoryTool } from "@anthropic-ai/sdk/helpers/beta/memory";
import { ToolError } from "@anthropic-ai/sdk/lib/tools/ToolError";

const { MEMCORE_STORE, MEMCORE_TOKEN } = process.env;

interface Answer {
  result: { text: string; is_error: boolean };
  state: string;
}

/** Posts a call. With its idempotency key, a second try cannot repeat a write. */
async function post(call: string, body: object): Promise<Answer> {
  const request = {
    method: "POST",
    headers: { Authorization: `Bearer ${MEMCORE_TOKEN}`, "Idempotency-Key": crypto.randomUUID() },
    body: JSON.stringify(body),
  };
  const send = (): Promise<Response> => fetch(`${MEMCORE_STORE}/v1/${call}`, request);
  const response = await send().catch(send);
  if (!response.ok) throw new Error(`memcore: ${await response.text()}`);
  return (await response.json()) as Answer;
}

/** Makes the tool for one conversation, whose state says which files the model has seen. */
function memoryTool(): ReturnType<typeof betaMemoryTool> {
  let state: string | undefined;
  let last: Promise<unknown> = Promise.resolve();
  async function send(input: object): Promise<string> {
    const answer = await post("conversation/run", { name: "memory", input, state });
    state = answer.state;
    if (answer.result.is_error) throw new ToolError(answer.result.text);
    return answer.result.text;
  }
  // The SDK runs a turn's calls together, and each needs the state that the one before left.
  function run(input: object): Promise<string> {
    const result = last.then(() => send(input));
    last = result.catch(() => undefined);
    return result;
  }
  return betaMemoryTool({
    view: run,
    create: run,
    str_replace: run,
    insert: run,
    delete: run,
    rename: run,
  });
}

const reply = await new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-5-6",
  max_tokens: 2048,
  system: "/memories is yours alone. What the team should know goes in /memories/@workspace/.",
  messages: [{ role: "user", content: process.argv[2] ?? "What do you remember?" }],
  tools: [memoryTool()],
});
console.log(reply.content.map((block) => (block.type === "text" ? block.text : "")).join(""));
