package config

// inertKeys lists the keys and blocks that load but that nothing acts on. A row goes when its feature arrives.
var inertKeys = []struct {
	reason string
	keys   []string
}{
	{"sessions are kept on disk and never go idle", []string{"runtime.session.idleTimeoutMs"}},
	{"runtime.retry governs retries, and sessions are kept in the agent's database", []string{"providers.piNative"}},
	{"agents do not share rate limits", []string{"tools.web.coordination"}},
	{"there is no search through Codex", []string{"tools.web.search.codex"}},
	{"MCP servers report progress through the protocol", []string{"interaction.bridge", "interaction.progress"}},
	{"memory is reached through MemoryRecall, which keeps private entries private", []string{"memory.supermemory.exposeMcpServer"}},
	{"statuses are kept in the agent's database", []string{"webhook.maxStoredRequests"}},
	{"a scheduled run has its own conversation unless its job names one", []string{"runtime.session.isolateProactive"}},
	{"jobs are kept in the agent's database and their output under artifacts.dir, with or without a sandbox", []string{"processJobs.stateDir", "processJobs.unsafeAllowUnprotectedState"}},
	{"the outbox gives each send two minutes", []string{"continuations.limits.deliveryTimeoutMs"}},
	{"continuations are kept in the agent's database", []string{"continuations.stateDir"}},
	{"an agent is asked whether it runs, and sends no heartbeat", []string{"traceability.heartbeatMs", "traceability.staleAfterMs"}},
}

// Inert lists the keys and blocks that are set and on which this release does not act.
func (c *Config) Inert() []Problem {
	var problems []Problem
	for _, row := range inertKeys {
		for _, key := range row.keys {
			if at, set := c.origins[key]; set {
				problems = append(problems, at.problem(key, "has no effect in this release: "+row.reason, ""))
			}
		}
	}
	return c.tidy(problems)
}
