// The part of Pi's extension API that pcop implements, for editors and tsc.
// An extension that checks against these declarations runs in both.

declare module "@earendil-works/pi-ai" {
	import type { TUnsafe } from "typebox";

	export { Type, type Static, type TSchema } from "typebox";

	export interface TextContent {
		type: "text";
		text: string;
	}
	export interface ImageContent {
		type: "image";
		/** Base64. */
		data: string;
		mimeType: string;
	}
	export interface ThinkingContent {
		type: "thinking";
		thinking: string;
	}
	export interface ToolCall {
		type: "toolCall";
		id: string;
		name: string;
		arguments: Record<string, any>;
	}
	export type Content = TextContent | ImageContent;

	export interface Usage {
		input: number;
		output: number;
		cacheRead: number;
		cacheWrite: number;
		totalTokens: number;
		/** In US dollars. */
		cost: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
	}

	export interface SystemMessage {
		role: "system";
		content: string | TextContent[];
		sections?: Record<string, string | null>;
		timestamp: number;
	}
	export interface UserMessage {
		role: "user";
		content: string | Content[];
		timestamp: number;
	}
	export interface AssistantMessage {
		role: "assistant";
		content: (TextContent | ThinkingContent | ToolCall)[];
		api: string;
		provider: string;
		model: string;
		usage: Usage;
		stopReason: "pending" | "stop" | "length" | "toolUse" | "error" | "aborted";
		errorMessage?: string;
		timestamp: number;
	}
	export interface ToolResultMessage {
		role: "toolResult";
		toolCallId: string;
		toolName: string;
		content: Content[];
		details?: unknown;
		isError: boolean;
		timestamp: number;
	}
	export type Message = SystemMessage | UserMessage | AssistantMessage | ToolResultMessage;

	export interface Model {
		id: string;
		name: string;
		api: string;
		provider: string;
		baseUrl: string;
		reasoning: boolean;
		input: ("text" | "image")[];
		contextWindow: number;
		maxTokens: number;
	}
	export interface Context {
		systemPrompt?: string;
		messages: Message[];
		tools?: { name: string; description: string; parameters: object }[];
	}
	export interface CompleteOptions {
		maxTokens?: number;
		reasoning?: string;
		signal?: AbortSignal;
	}

	/** A choice of strings, in the form that every provider accepts. */
	export function StringEnum<const T extends readonly string[]>(values: T, options?: { description?: string; default?: T[number] }): TUnsafe<T[number]>;
	export function uuidv7(): string;
}

declare module "@earendil-works/pi-coding-agent" {
	import type { AssistantMessage, CompleteOptions, Content, Context, ImageContent, Message, Model, ToolResultMessage, Usage } from "@earendil-works/pi-ai";
	import type { Static, TSchema } from "typebox";

	export interface CustomMessageInput {
		customType: string;
		content: string | Content[];
		/** Whether people see it. The model always does. */
		display: boolean;
		details?: unknown;
	}
	export type AgentMessage =
		| Message
		| (CustomMessageInput & { role: "custom"; timestamp: number })
		| { role: "bashExecution"; command: string; output: string; exitCode?: number; excludeFromContext?: boolean; timestamp: number }
		| { role: "branchSummary" | "compactionSummary"; summary: string; timestamp: number };

	export type SessionEntry = { id: string; parentId: string | null; timestamp: string } & (
		| { type: "message"; message: AgentMessage }
		| { type: "custom"; customType: string; data?: unknown }
		| ({ type: "custom_message" } & CustomMessageInput)
		| { type: "compaction" | "branch_summary"; summary: string }
		| { type: "model_change" | "thinking_level_change" | "label" | "session_info" | "context_edit" | "usage" }
	);

	export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

	export interface DialogOptions {
		signal?: AbortSignal;
		/** In milliseconds. */
		timeout?: number;
	}
	export interface Theme {
		fg(color: string, text: string): string;
		bg(color: string, text: string): string;
		bold(text: string): string;
		italic(text: string): string;
	}
	/** With nobody to ask (`ctx.hasUI` is false), a dialog returns false or undefined at once. */
	export interface ExtensionUIContext {
		select(title: string, options: string[], opts?: DialogOptions): Promise<string | undefined>;
		confirm(title: string, message: string, opts?: DialogOptions): Promise<boolean>;
		input(title: string, placeholder?: string, opts?: DialogOptions): Promise<string | undefined>;
		editor(title: string, prefill?: string): Promise<string | undefined>;
		notify(message: string, type?: "info" | "warning" | "error"): void;
		setStatus(key: string, text: string | undefined): void;
		setWidget(key: string, lines: string[] | undefined, options?: { placement?: "aboveEditor" | "belowEditor" }): void;
		setTitle(title: string): void;
		setEditorText(text: string): void;
		readonly theme: Theme;
	}

	export interface SessionManager {
		getCwd(): string;
		getSessionId(): string;
		getSessionFile(): string | undefined;
		getSessionName(): string | undefined;
		/** Every entry of every branch. */
		getEntries(): SessionEntry[];
		/** The entries from the root to the current one, or to `id`. */
		getBranch(id?: string): SessionEntry[];
		getEntry(id: string): SessionEntry | undefined;
		getLeafId(): string | null;
		getLeafEntry(): SessionEntry | undefined;
		getLabel(id: string): string | undefined;
	}
	export interface ModelRegistry {
		find(provider: string, id: string): Model | undefined;
		getAll(): Model[];
		getAvailable(): Model[];
		hasConfiguredAuth(model: Model): boolean;
		/** One request, metered and held to the budget like the agent's own. */
		complete(model: Model, context: Context, options?: CompleteOptions): Promise<AssistantMessage>;
	}
	export interface CompactionResult {
		summary: string;
		firstKeptEntryId: string;
		tokensBefore: number;
		usage?: Usage;
		details?: unknown;
	}

	export interface ExtensionContext {
		ui: ExtensionUIContext;
		mode: "tui" | "rpc" | "json" | "print";
		hasUI: boolean;
		cwd: string;
		sessionManager: SessionManager;
		modelRegistry: ModelRegistry;
		model: Model | undefined;
		thinkingLevel?: ThinkingLevel;
		signal: AbortSignal | undefined;
		isIdle(): boolean;
		isProjectTrusted(): boolean;
		hasPendingMessages(): boolean;
		getContextUsage(): { tokens: number | null; contextWindow: number; percent: number | null } | undefined;
		getSystemPrompt(): string;
		compact(options?: { customInstructions?: string; onComplete?(result: CompactionResult): void; onError?(error: Error): void }): void;
		abort(): void;
		shutdown(): void;
	}
	export interface ExtensionToolContext extends ExtensionContext {
		/** Runs another tool under the same hooks and firewall as the model's own calls. */
		executeTool(name: string, args: unknown, options?: { signal?: AbortSignal }): Promise<{ result: AgentToolResult; isError: boolean }>;
	}
	export interface ExtensionCommandContext extends ExtensionContext {
		waitForIdle(): Promise<void>;
		newSession(options?: { parentSession?: string }): Promise<{ cancelled: boolean }>;
		fork(entryId: string, options?: { position?: "before" | "at" }): Promise<{ cancelled: boolean }>;
		navigateTree(targetId: string, options?: { summarize?: boolean; customInstructions?: string; label?: string }): Promise<{ cancelled: boolean }>;
		switchSession(path: string): Promise<{ cancelled: boolean }>;
		reload(): Promise<void>;
	}

	export interface AgentToolResult<Details = unknown> {
		content: Content[];
		/** Kept in the session; the model never sees it. */
		details: Details;
		/** Ends the run, if every result of the batch says so. */
		terminate?: boolean;
	}
	export interface ToolDefinition<Params extends TSchema = TSchema, Details = unknown> {
		name: string;
		label: string;
		description: string;
		parameters: Params;
		/** One line for the system prompt's list of tools. */
		promptSnippet?: string;
		promptGuidelines?: string[];
		executionMode?: "sequential" | "parallel";
		defaultActive?: boolean;
		prepareArguments?(args: unknown): Static<Params>;
		/** Throw to report a failure to the model. */
		execute(
			id: string,
			params: Static<Params>,
			signal: AbortSignal | undefined,
			onUpdate: ((partial: AgentToolResult<Details>) => void) | undefined,
			ctx: ExtensionToolContext,
		): Promise<AgentToolResult<Details>>;
	}

	export interface SystemPromptOptions {
		cwd: string;
		selectedTools: string[];
		customPrompt?: string;
		forceSystemPrompt?: string;
		appendSystemPrompt: string;
		promptGuidelines: string[];
		/** Further sections, by their tag. */
		sections: Record<string, string>;
		contextFiles: { path: string; content: string }[];
		skills: { name: string; description: string; filePath: string }[];
	}
	interface CallRef {
		toolCallId: string;
		toolName: string;
		parentToolCallId?: string;
	}
	export interface ToolCallEvent extends CallRef {
		type: "tool_call";
		/** Change it in place to change what runs. */
		input: Record<string, unknown>;
	}
	export interface ToolResultEvent extends CallRef {
		type: "tool_result";
		input: Record<string, unknown>;
		content: Content[];
		details: unknown;
		isError: boolean;
	}
	export type EntryDraft = { type: "custom"; customType: string; data?: unknown } | ({ type: "custom_message" } & CustomMessageInput);
	interface Boundary {
		entries: EntryDraft[];
		continue: boolean;
		outcome: "completed" | "aborted" | "error";
	}
	type BoundaryResult = { entries?: EntryDraft[]; continue?: boolean };
	type Cancel = { cancel?: boolean };
	type Replacement = "reload" | "new" | "resume" | "fork";
	type Trigger = { reason: "manual" | "threshold" | "overflow"; willRetry: boolean };

	/** Each event's fields, and what a handler may return. */
	export interface Events {
		project_trust: [{ cwd: string }, { trusted: "yes" | "no" | "undecided"; remember?: boolean }];
		resources_discover: [{ cwd: string; reason: "startup" | "reload" }, { skillPaths?: string[]; promptPaths?: string[] }];

		session_start: [{ reason: "startup" | Replacement; previousSessionFile?: string }, never];
		session_shutdown: [{ reason: "quit" | Replacement; targetSessionFile?: string }, never];
		session_info_changed: [{ name: string | undefined }, never];
		session_before_switch: [{ reason: "new" | "resume"; targetSessionFile?: string }, Cancel];
		session_before_fork: [{ entryId: string; position: "before" | "at" }, Cancel];
		session_before_compact: [
			Trigger & {
				preparation: { firstKeptEntryId: string; tokensBefore: number; messagesToSummarize: AgentMessage[]; turnPrefixMessages: AgentMessage[]; previousSummary?: string };
				branchEntries: SessionEntry[];
				customInstructions?: string;
				signal: AbortSignal;
			},
			Cancel & { compaction?: CompactionResult },
		];
		session_compact: [Trigger & { compactionEntry: SessionEntry & { summary: string }; fromExtension: boolean }, never];
		session_compact_failed: [Trigger & { errorMessage?: string; aborted: boolean }, never];
		session_before_tree: [{ preparation: { targetId: string; entriesToSummarize: SessionEntry[]; userWantsSummary: boolean }; signal: AbortSignal }, Cancel & { summary?: { summary: string } }];
		session_tree: [{ newLeafId: string | null; oldLeafId: string | null }, never];

		input: [
			{ text: string; images?: ImageContent[]; source: "interactive" | "rpc" | "extension"; streamingBehavior?: "steer" | "followUp" },
			{ action: "continue" | "handled" } | { action: "transform"; text: string; images?: ImageContent[] },
		];
		before_agent_start: [
			{ readonly systemPrompt: string; systemPromptOptions: SystemPromptOptions } & (
				| { messageType: "user"; prompt: string; images?: ImageContent[] }
				| { messageType: "custom"; message: CustomMessageInput }
			),
			{ message?: CustomMessageInput; systemPrompt?: string },
		];
		agent_start: [{}, never];
		turn_start: [{ turnIndex: number; timestamp: number }, never];
		turn_end: [Boundary & { turnIndex: number; message: AgentMessage; toolResults: ToolResultMessage[] }, BoundaryResult];
		agent_end: [{ messages: AgentMessage[] }, never];
		agent_before_settle: [Boundary, BoundaryResult];
		agent_settled: [{ aborted: boolean }, never];
		message_start: [{ message: AgentMessage }, never];
		message_update: [{ message: AgentMessage; assistantMessageEvent: { type: string; contentIndex: number; delta?: string } }, never];
		message_end: [{ message: AgentMessage }, { message?: AgentMessage }];

		context: [{ messages: AgentMessage[] }, { messages?: AgentMessage[] }];
		context_with_system: [{ messages: AgentMessage[] }, { messages?: AgentMessage[] }];
		before_provider_headers: [{ headers: Record<string, string | null> }, never];
		before_provider_request: [{ payload: unknown }, unknown];
		after_provider_response: [{ status: number; headers: Record<string, string> }, never];
		provider_stream_event: [{ provider: string; api: string; model: string; data: unknown }, never];

		tool_execution_start: [CallRef & { args: any }, never];
		tool_call: [ToolCallEvent, { block?: boolean; reason?: string; terminate?: boolean }];
		tool_execution_update: [CallRef & { args: any; partialResult: AgentToolResult }, never];
		tool_result: [ToolResultEvent, { content?: Content[]; details?: unknown; isError?: boolean }];
		tool_execution_end: [CallRef & { result: AgentToolResult; isError: boolean; durationMs?: number }, never];
		user_bash: [
			{ command: string; excludeFromContext: boolean; cwd: string },
			{ result: { output: string; exitCode: number | undefined; cancelled: boolean; truncated: boolean } } | { operations: BashOperations },
		];

		model_select: [{ model: Model; previousModel: Model | undefined; source: "set" | "cycle" | "restore" }, never];
		thinking_level_select: [{ level: ThinkingLevel; previousLevel: ThinkingLevel }, never];
		ui_prompt_start: [{ kind: string; title?: string }, never];
		ui_prompt_end: [{ kind: string; title?: string }, never];
	}
	export type Handler<Name extends keyof Events> = (
		event: Events[Name][0] & { type: Name },
		ctx: ExtensionContext,
	) => Events[Name][1] | void | Promise<Events[Name][1] | void>;

	export interface ExecOptions {
		cwd?: string;
		signal?: AbortSignal;
		/** In milliseconds. */
		timeout?: number;
	}
	export interface ExecResult {
		stdout: string;
		stderr: string;
		code: number;
		killed: boolean;
		truncated: boolean;
	}
	export interface CommandOptions {
		description?: string;
		getArgumentCompletions?(prefix: string): { value: string; label: string }[] | null;
		handler(args: string, ctx: ExtensionCommandContext): Promise<void>;
	}
	export type FlagOptions = { description?: string } & ({ type: "boolean"; default?: boolean } | { type: "string"; default?: string });

	export interface ExtensionAPI {
		/** Returns a function that removes the handler. */
		on<Name extends keyof Events>(event: Name, handler: NoInfer<Handler<Name>>): () => void;
		registerTool<Params extends TSchema, Details = unknown>(tool: ToolDefinition<Params, Details>): void;
		registerCommand(name: string, options: CommandOptions): void;
		registerFlag(name: string, options: FlagOptions): void;
		/** Takes a provider as models.json has it. */
		registerProvider(name: string, config: { baseUrl?: string; api?: string; apiKey?: string; headers?: Record<string, string>; models?: object[] }): void;
		getFlag(name: string): boolean | string | undefined;

		sendMessage(message: CustomMessageInput, options?: { triggerTurn?: boolean; deliverAs?: "steer" | "followUp" | "nextTurn" }): void;
		/** While the agent works, `deliverAs` is required. */
		sendUserMessage(content: string | Content[], options?: { deliverAs?: "steer" | "followUp"; expandPromptTemplates?: boolean }): void;
		/** Stores state in the session. No model sees it. */
		appendEntry(customType: string, data?: unknown): void;
		setSessionName(name: string): void;
		getSessionName(): string | undefined;
		setLabel(entryId: string, label: string | undefined): void;

		/** Runs a program with no shell. A command that fails or is refused has a code other than 0. */
		exec(command: string, args: string[], options?: ExecOptions): Promise<ExecResult>;
		getActiveTools(): string[];
		setActiveTools(names: string[]): void;
		getAllTools(): { name: string; description: string; parameters: TSchema }[];
		getCommands(): { name: string; description?: string; source: "extension" | "prompt" | "skill" }[];
		setModel(model: Model): Promise<boolean>;
		getThinkingLevel(): ThinkingLevel;
		setThinkingLevel(level: ThinkingLevel): void;
		events: {
			on(channel: string, listener: (data: unknown) => void): () => void;
			emit(channel: string, data: unknown): void;
		};
	}

	interface ToolInputs {
		bash: { command: string; timeout?: number };
		read: { path: string; offset?: number; limit?: number };
		edit: { path: string; edits: { oldText: string; newText: string }[] };
		write: { path: string; content: string };
	}
	export function isToolCallEventType<Name extends keyof ToolInputs>(name: Name, event: ToolCallEvent): event is ToolCallEvent & { input: ToolInputs[Name] };
	export function defineTool<Params extends TSchema, Details = unknown>(tool: ToolDefinition<Params, Details>): ToolDefinition<Params, Details>;

	export interface BashOperations {
		exec(command: string, cwd: string, options: { onData(data: Buffer): void; signal?: AbortSignal; timeout?: number }): Promise<{ exitCode: number | null }>;
	}
	export interface SpawnContext {
		command: string;
		cwd: string;
		env: Record<string, string | undefined>;
	}
	export interface BashToolOptions {
		operations?: BashOperations;
		commandPrefix?: string;
		spawnHook?(context: SpawnContext): SpawnContext;
	}
	export function createBashTool(cwd: string, options?: BashToolOptions): ToolDefinition;
	export function createReadTool(cwd: string): ToolDefinition;
	export function createEditTool(cwd: string): ToolDefinition;
	export function createWriteTool(cwd: string): ToolDefinition;

	export interface TruncationResult {
		content: string;
		truncated: boolean;
		truncatedBy: "lines" | "bytes" | null;
		totalLines: number;
		totalBytes: number;
		outputLines: number;
		outputBytes: number;
		lastLinePartial: boolean;
		firstLineExceedsLimit: boolean;
		maxLines: number;
		maxBytes: number;
	}
	export function truncateHead(text: string, options?: { maxLines?: number; maxBytes?: number }): TruncationResult;
	export function truncateTail(text: string, options?: { maxLines?: number; maxBytes?: number }): TruncationResult;
	export function formatSize(bytes: number): string;
	export function parseFrontmatter<T = Record<string, unknown>>(text: string): { frontmatter: T; body: string };
	export function withFileMutationQueue<T>(path: string, change: () => Promise<T>): Promise<T>;
	export function convertToLlm(messages: AgentMessage[]): Message[];
	export function serializeConversation(messages: Message[]): string;
	export function getAgentDir(): string;
	export const CONFIG_DIR_NAME: string;
	export const DEFAULT_MAX_BYTES: number;
	export const DEFAULT_MAX_LINES: number;
}
