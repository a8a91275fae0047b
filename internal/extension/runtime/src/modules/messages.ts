import type { Message } from "@earendil-works/pi-ai";
import type { AgentMessage } from "@earendil-works/pi-coding-agent";
import { call } from "../bridge";

const RESULT_LENGTH = 2000;

/** Turns summaries, custom messages and the user's own commands into what a model is sent. */
export const convertToLlm = (messages: AgentMessage[]) => call<Message[]>("messages.convert", messages);

function textOf({ content }: Message): string {
	return typeof content === "string" ? content : content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

function describe(message: Message): [speaker: string, text: string][] {
	const text = textOf(message);
	switch (message.role) {
		case "user":
			return [["User", text]];
		case "toolResult":
			return [["Tool result", text.length > RESULT_LENGTH ? `${text.slice(0, RESULT_LENGTH)}\n[${text.length - RESULT_LENGTH} more characters]` : text]];
		case "assistant": {
			const calls = message.content.flatMap((block) =>
				block.type === "toolCall" ? `${block.name}(${Object.entries(block.arguments).map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ")})` : [],
			);
			return [["Assistant", text], ["Assistant tool calls", calls.join("; ")]];
		}
	}
	return [];
}

/** Writes a conversation out as text, for a model to read and not to continue. */
export const serializeConversation = (messages: Message[]) =>
	messages.flatMap(describe).flatMap(([speaker, text]) => (text ? `[${speaker}]: ${text}` : [])).join("\n\n");
