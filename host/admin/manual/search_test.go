package manual

import (
	"slices"
	"strings"
	"testing"
)

// Each line is a question, and the pages that answer it. Both were written by a model. The ranking was tuned on the first set only.
const tuningQuestions = `how do I stop the agent from spending too much money per day => config-reference config conversations ledger models
run something every morning at 7 => cron
connect a telegram bot => chats
slack socket mode tokens => chats
sign in with my ChatGPT subscription => models
undo the file changes that the agent made => tui
how can I allow git commands without being asked => permissions
block network access for shell commands => security
add an MCP server => mcp
call the agent with curl over HTTP => http
use it from Open WebUI => http
start on boot with systemd => service
where are the logs => service
make the agent forget something about me => memory privacy
restore from a backup => ledger
keyboard shortcuts in the chat => tui
run a script before each tool call => permissions
what happens after a crash => ledger testing conversations
fall back to another model when the provider is down => models config-reference config conversations
write a skill => skills
does it read CLAUDE.md or AGENTS.md => skills
run a long command in the background => tasks
delegate work to a subagent => tasks
web search with searxng => tools
roll back a config change => self-config config
keep working until the tests pass => tasks
see exactly what was sent to the model => replay
how long are old runs kept => ledger config-reference
shell completions => setup
voice messages => chats
history gets too long for the context window => conversations
send traces to Phoenix => evals
coming from the original TypeScript version => moving
how fast does it start and how much memory does it use => performance
embedding model for recall => memory
Idempotency-Key => http`

const otherQuestions = `only let my own account talk to the telegram bot => chats
the bot does not answer in a Slack channel => chats
what time zone do scheduled jobs use => cron
a tick was missed while the laptop was asleep => cron
where is my API key stored => models config
set up ollama => setup models
can the agent change its own settings => self-config
what does acceptEdits mode allow => permissions
bubblewrap is not installed => security
verify the signature of an incoming webhook => http
stream responses to an OpenAI client => http
MCP server needs OAuth => mcp
uninstall => setup
move the agent to a new computer => ledger
comments in the config file => config
override a setting with an environment variable => config
get notified when a log line matches => tasks
review a plan before anything is changed => tasks
send a message while the agent is still working => conversations tui
why did an answer not get delivered => ledger
paste an image into the terminal => tui
fetch a page that needs javascript => tools
how large a file can Read open => tools
prompt injection => security
ask a stronger model for a second opinion => tasks
trust a repository's hooks => skills permissions
prompt caching with Anthropic => models
search past runs => replay tools ledger`

func TestQuestionsFindTheirPage(t *testing.T) {
	asked, first, near := askAll(t, tuningQuestions)
	moreAsked, moreFirst, moreNear := askAll(t, otherQuestions)
	// The slack is for pages that are added or reworded.
	if asked += moreAsked; (first+moreFirst)*100 < asked*58 || (near+moreNear)*100 < asked*82 {
		t.Error("too few questions find their page")
	}
}

func askAll(t *testing.T, questions string) (asked, first, near int) {
	for line := range strings.Lines(questions) {
		question, pages, _ := strings.Cut(line, " => ")
		results, err := Search(question, DefaultLimit)
		if err != nil {
			t.Fatal(err)
		}
		rank := slices.IndexFunc(results, func(r Result) bool { return slices.Contains(strings.Fields(pages), strings.Split(r.Ref, "#")[0]) })
		if asked++; rank >= 0 {
			near++
		}
		if rank == 0 {
			first++
		} else {
			t.Logf("%q: rank %d of %d", question, rank+1, len(results))
		}
	}
	t.Logf("of %d questions, %d have a right page first, and %d in the first five", asked, first, near)
	return asked, first, near
}

func TestAnExactNameFindsTheLineThatHasIt(t *testing.T) {
	for query, want := range map[string]string{
		"sandbox.network.allowlist": "network.allowlist", "includeSensitiveData": "includeSensitiveData", "includesensitivedata": "includeSensitiveData",
		"MONO_AGENT_FALLBACKS_JSON": "FALLBACKS_JSON", "--no-docs-mcp": "--no-docs-mcp", "budget.dailyUsd": "dailyUsd", "PreToolUse": "PreToolUse",
	} {
		if results, _ := Search(query, 1); len(results) != 1 || !strings.Contains(results[0].Excerpt, want) {
			t.Errorf("%s found %+v", query, results)
		}
	}
}

func TestOtherWordsFindAPage(t *testing.T) {
	const questions = `golang library => embedding
go sdk => embedding
regression tests for my agent => evals
test a prompt change => evals
web ui => console
rename a conversation => console tools
discord => plugins
langfuse => evals`
	if asked, _, near := askAll(t, questions); near < asked {
		t.Error("a question does not find its page")
	}
}

func TestBadAndIdleQueries(t *testing.T) {
	for query, limit := range map[string]int{" ": 1, strings.Repeat("a ", 501): 1, "cron": 0, "slack": MaxLimit + 1} {
		if _, err := Search(query, limit); err == nil {
			t.Errorf("%.20q with limit %d was accepted", query, limit)
		}
	}
	for _, query := range []string{"zxqvw", "the of", "\xff\x00](((", "--", "..."} {
		if results, err := Search(query, 1); err != nil || len(results) != 0 {
			t.Errorf("%q found %v, %v", query, results, err)
		}
	}
}

func TestEverySectionCanBeReadByItsRef(t *testing.T) {
	for _, page := range Pages() {
		if len(page.sections) == 0 {
			t.Errorf("%s has no heading", page.Name)
		}
		for _, section := range page.sections {
			text, err := Read(page.Name + ".md#" + section.anchor)
			if heading, _, _ := strings.Cut(strings.ReplaceAll(text, "`", ""), "\n"); err != nil || !strings.HasSuffix(heading, "# "+section.heading) {
				t.Errorf("%s#%s reads as %q, %v", page.Name, section.anchor, heading, err)
			}
		}
	}
}

func TestSectionsAndExcerpts(t *testing.T) {
	page := parse("p", "# Title\n\n## One\n\n```sh\n# no heading\n\nls\n```\n\n### Under\n\n| A | B |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n| 5 | 6 |\n\n## One\n\nLast.\n")
	if text, _ := page.read("one"); !strings.Contains(text, "| 5 | 6 |") || strings.Contains(text, "Last") || len(page.sections[1].passages) != 1 {
		t.Errorf("the first section is %q", text)
	}
	if text, _ := page.read("one-1"); text != "## One\n\nLast.\n" {
		t.Errorf("the second section of that name is %q", text)
	}
	if got := page.sections[2].excerpt([]float64{2, 0, 3}); got != "| A | B |\n|---|---|\n| 1 | 2 |\n| 5 | 6 |" {
		t.Errorf("the excerpt is %q", got)
	}
}
