// What the console's server sends. The Go types of the same names say what each field means.

type Child = Node | string | false | null | undefined | Child[];

type MarkupNode = { tag?: string; text?: string; value?: string; children?: MarkupNode[] };
type Field = { name: string; text: string };
type Usage = { inputTokens: number; outputTokens: number; costUsd: number };
type Picture = { mediaType: string };
type Upload = { name: string; size: number };
type ReplyFile = Upload & Picture & { sha256: string };
type ToolCall = { id: string; name: string };

type Info = {
	pid: number;
	version: string;
	startedAt: string;
	health: string;
	problems?: { kind: string; summary: string; cause: string; fix: string }[];
	notices?: string[];
	model: string;
	fallbacks?: string[];
	skills: { name: string; description: string }[] | null;
	mode: string;
	sandbox: string;
	mcp: { name: string; state: string; tools: number; cause?: string }[] | null;
	waiting: number;
	channels: Record<string, { state: string; detail?: string; url?: string }>;
	runsHealth: { running: number; queued: number };
	memoryHealth?: { status: string };
	deliveries: { pending: number; failed: number };
	today: { tokens: number; costUsd: number; budgetTokens?: number; budgetUsd?: number };
	lastSeq: number;
};
type Listing = { id: string; label: string; folder: string; info: Info | null };
type Conversation = { id: string; channel: string; title: string; excerpt?: string; lastAt: string };

type AgentRequest = {
	channel: string;
	source?: string;
	text: string;
	from?: { id: string; name?: string };
	steer?: boolean;
	compact?: boolean;
	cause?: { kind: string; mayBeQuiet?: boolean };
	parent?: { runId: string };
	metadata?: { uploads?: Upload[] };
};
type Message = {
	role: string;
	text?: string;
	reasoning?: string;
	toolCalls?: ToolCall[];
};
type Run = {
	id: string;
	baseConversationId: string;
	channel: string;
	source?: string;
	status: string;
	error?: string;
	delivery: string;
	model: string;
	preview: string;
	usage: Usage;
	toolCalls: number;
	receivedAt: string;
	startedAt?: string;
	completedAt?: string;
};
type Task = {
	id: string;
	kind: string;
	state: string;
	title: string;
	summary?: string;
	runId?: string;
	createdAt: string;
	endedAt?: string;
};
type CronTick = { at: string; ticks: number; manual?: boolean; outcome: string; error?: string; runId?: string };
type CronJob = {
	id: string;
	expression: string;
	timezone: string;
	prompt: string;
	notifyTo?: string;
	warning?: string;
	enabled: boolean;
	nextRun?: string;
};
type CronBoard = { scheduling: boolean; jobs: CronJob[] | null; history: Record<string, CronTick[] | null> };
type Question = {
	header: string;
	question: string;
	options?: { label: string; description?: string }[];
	multiSelect?: boolean;
};
type App = { server: string; tool: string; html: string; arguments: unknown; result: unknown; domains: string[] | null };

type Facts = {
	"run.accepted": { request: AgentRequest };
	"run.started": object;
	"run.resumed": object;
	"run.finished": {
		status: string;
		error?: string;
		failureKind?: string;
		text?: string;
		partial?: string;
		files?: ReplyFile[];
		steeredInto?: string;
	};
	"user.said": { text: string; images?: Picture[]; steeredBy?: string; host?: boolean };
	"model.replied": { message: Message; route: string; usage: Usage; durationMs: number };
	"model.failed": { route: string; kind: string; error: string; next?: string; waitMs?: number; usage?: Usage };
	"model.delegated": { route: string };
	"model.consulted": { purpose: string; route: string; usage: Usage; durationMs: number };
	"tool.started": { callId: string; name: string; decision?: string };
	"tool.finished": {
		callId: string;
		name: string;
		outcome: string;
		text: string;
		images?: Picture[];
		durationMs: number;
		app?: { server: string };
	};
	"approval.asked": {
		id: string;
		call: ToolCall;
		why: string;
		channel: string;
		request: string;
		subagent?: string;
		grants?: string[];
		expiresAt: string;
		plan?: { title: string; document: string };
	};
	"approval.settled": { id: string; choice: string; by?: string; reason?: string };
	"form.asked": { id: string; callId: string; tool: string; form: { message?: string; questions: Question[] }; expiresAt: string };
	"form.settled": { id: string };
	"conversation.titled": { title: string };
	"delivery.ended": { delivery: string; error?: string };
	"subagent.started": { runId: string; callId: string; agent: string; description?: string };
	"task.changed": { task: Task };
	warning: { text: string };
};
type EventOf<Type extends keyof Facts> = {
	seq?: number;
	runId: string;
	conversationId: string;
	at: string;
	type: Type;
	data: Facts[Type];
	blocks?: MarkupNode[];
	fields?: Field[];
};
type AgentEvent = { [Type in keyof Facts]: EventOf<Type> }[keyof Facts];
type Asked = EventOf<"approval.asked"> | EventOf<"form.asked">;
type Call = ToolCall & {
	summary: string;
	fields: Field[];
	running?: boolean;
	waiting?: boolean;
	progress?: string;
	subagents?: Facts["subagent.started"][];
	approvals?: (Facts["approval.settled"] & { name?: string; summary?: string })[];
	result?: EventOf<"tool.finished">;
};
type Entry = {
	index: number;
	isPatch?: boolean;
	keepCount?: number;
	kind: string;
	runId: string;
	seq: number;
	at: string;
	text: string;
	detail?: string;
	blocks?: MarkupNode[];
	streaming?: boolean;
	steered?: boolean;
	quiet?: number;
	request?: AgentRequest;
	images?: Picture[];
	call?: Call;
	task?: Task;
	file?: ReplyFile;
	answer?: string;
};
type TranscriptState = { entryCount: number; runId?: string; queued: (AgentRequest & { id: string })[] };
type Step = { start: string; work?: string; end?: string; call?: Call; events: [AgentEvent, ...AgentEvent[]] };
type Line = {
	opening?: { after: number; title: string; earlier: boolean };
	event?: AgentEvent;
	entry?: Entry;
	state?: TranscriptState;
	waiting?: Asked[];
	agent?: "running" | "stopped";
};

/** A screen in the main pane. */
type View = {
	node: HTMLElement;
	/** Goes under the cards that wait for an answer. */
	footer?: HTMLElement;
	take?(line: Line): void;
	refresh?(): Promise<void> | void;
	focus?(): void;
	close?(): void;
};

/** What the shell gives a view. */
type Place = {
	agent: import("./api.js").Agent;
	listing(): Listing | undefined;
	heading(title: string, ...actions: Child[]): void;
	/** Streams the conversation again from its last turns. */
	reopen(turns: number): void;
	changed(): void;
};
