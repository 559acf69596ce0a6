package policy

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/tool"
)

var allModes = []Mode{Plan, Default, AcceptEdits, Auto, BypassPermissions}

func TestOffered(t *testing.T) {
	for _, c := range []struct {
		allowed, denied, name, others string
		want                          bool
	}{
		{"*", "", "Bash", "", true},
		{"", "", "Bash", "", false},
		{"Read", "", "Bash", "", false},
		{"Read Bash", "", "Bash", "", true},
		{"*", "Bash", "Bash", "", false},
		{"*", "*", "Read", "", false},
		{"", "", "ReadSkill", "", true},
		{"", "", "MemoryRecall", "", true},
		{"*", "ReadSkill", "ReadSkill", "", false},
		{"", "mcp__other", "get", "mcp__s mcp__s__get", true},
		{"*", "get", "get", "mcp__s mcp__s__get", false},
		{"*", "mcp__s", "get", "mcp__s mcp__s__get", false},
		{"*", "mcp__s__get", "get", "mcp__s mcp__s__get", false},
	} {
		if got := Offered(strings.Fields(c.allowed), strings.Fields(c.denied), c.name, c.others != "", strings.Fields(c.others)...); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestBadRulesAreAllReportedWithAFix(t *testing.T) {
	fixes := map[string]string{
		"": "tool's name", "*": "tool's name", "Bash (ls)": "no space", "Bash(git *": "close the bracket", "Bash()": "write Bash to",
		"bash(ls)": "write Bash", "Bash(a && b)": "a rule for each", "Bash(A=1 make)": "exact:", "Bash(echo 'a)": "simple command",
		"Bash(exact:)": "names no command", "Read(a[)": "close each", "Read(!a)": "negated", "Read($HOME/a)": "~/", "Edit(*/../a)": "remove it",
		"Grep(src)": "Read(src)", "WebFetch(example.com)": "domain:", "WebFetch(domain:https://example.com)": "no scheme",
		"mcp__s(x)": "write mcp__s", "Bash(\xfe*)": "UTF-8", "Bash(" + strings.Repeat("a", 5000) + ")": "4096",
	}
	var all []string
	for text, fix := range fixes {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%.40q: %v, want a mention of %q", text, err, fix)
		}
		all = append(all, text)
	}
	_, err := New(Options{Mode: "yolo", Allow: []string{"Read", "Bash("}, Deny: all})
	if err == nil || strings.Count(err.Error(), "\n") != len(all)+1 || !strings.Contains(err.Error(), `permissions.allow[1]: "Bash("`) {
		t.Errorf("New: %v", err)
	}
}

func TestModes(t *testing.T) {
	f := newFolder(t)
	for _, c := range []struct {
		want    [5]Verdict
		actions []Action
	}{
		{[5]Verdict{Allow, Allow, Allow, Allow, Allow}, []Action{read("a.txt"), bash("ls"), program("cat", "a.txt"), mcp("s", "get", tool.Read)}},
		{[5]Verdict{Deny, Ask, Allow, Allow, Allow}, []Action{write("new/c.txt"), edit("a.txt"), write(".gitignore"), write(".github/ci.yml")}},
		{[5]Verdict{Deny, Ask, Ask, Ask, Allow}, []Action{write(".git/config"), write("sub/.GIT/hooks/x"), write("links/git/config"), write("src/../.git/x"), write("sub/.git")}},
		{[5]Verdict{Deny, Ask, Ask, Classify, Allow}, []Action{
			bash("make"), bash("echo '"), program("make"), {Tool: "SlackSendMessage", Effect: tool.Send}, {Tool: "Odd"},
			mcp("s", "put", tool.Execute), mcp("s", "Write", tool.Edit),
		}},
		{[5]Verdict{Ask, Ask, Ask, Classify, Allow}, []Action{fetch("https://example.com")}},
		{[5]Verdict{Deny, Deny, Deny, Deny, Deny}, []Action{read(".env"), read("links/env"), read("../outside/x.txt"), write("IDENTITY.md"), write(".state/x")}},
	} {
		for i, mode := range allModes {
			expect(t, f.policy(t, Options{Mode: mode}), c.want[i], c.actions...)
		}
	}
}

func TestOrder(t *testing.T) {
	f, both := newFolder(t), []string{"Bash(make *)", "Edit"}
	expect(t, f.policy(t, Options{Mode: BypassPermissions, Deny: both, Ask: both, Allow: both}), Deny, bash("make"), write("a.txt"))
	expect(t, f.policy(t, Options{Mode: BypassPermissions, Ask: both, Allow: both}), Ask, bash("make"), write("a.txt"))
	expect(t, f.policy(t, Options{Mode: Default, Ask: both, Allow: both}), Deny, write(".env"))
	expect(t, f.policy(t, Options{Mode: Default, Allow: both}), Allow, bash("make"), write("a.txt"))
	expect(t, f.policy(t, Options{Mode: Default, Allow: both}), Ask, write(".git/config"))
	expect(t, f.policy(t, Options{Mode: Default, Allow: []string{"Edit(.git/info/exclude)"}}), Allow, write(".git/info/exclude"))
	expect(t, f.policy(t, Options{Mode: Plan, Ask: both}), Deny, bash("make"), write("a.txt"))
	expect(t, f.policy(t, Options{Mode: Plan, Allow: both}), Deny, bash("make"), write("a.txt"))
	expect(t, f.policy(t, Options{Mode: Plan, Ask: []string{"Read", "Bash(pwd)"}}), Ask, read("a.txt"), bash("pwd"))

	got := f.policy(t, Options{Mode: Default, Deny: []string{"Bash(rm *)"}}).Decide(bash("rm a.txt"), nil)
	if got.Reason != "the deny rule Bash(rm *) matches" {
		t.Errorf("reason: %q", got.Reason)
	}
}

func TestMCPRules(t *testing.T) {
	p := newFolder(t).policy(t, Options{Mode: Default, Allow: []string{"mcp__a", "mcp__b__put", "Bash(ls *)"}, Ask: []string{"mcp__c__*"}, Deny: []string{"mcp__a__drop", "wipe"}})
	impostor := mcp("d", "Bash", tool.Execute)
	impostor.Arguments = bash("ls").Arguments
	expect(t, p, Allow, mcp("a", "put", tool.Execute), mcp("b", "put", tool.Execute))
	expect(t, p, Ask, mcp("ab", "put", tool.Execute), mcp("b", "putter", tool.Execute), mcp("c", "get", tool.Read), impostor)
	expect(t, p, Deny, mcp("a", "drop", tool.Execute), mcp("a", "wipe", tool.Execute))
}

func TestDomainRules(t *testing.T) {
	f := newFolder(t)
	p := f.policy(t, Options{Mode: Default, Allow: []string{"WebFetch(domain:example.com)", "WebFetch(domain:*.example.org)"}})
	expect(t, p, Allow, fetch("https://EXAMPLE.com.:8443/a"), fetch("example.com/a"), fetch("http://a.b.example.org"))
	expect(t, p, Ask, fetch("https://example.com@other.test"), fetch("https://example.com.other.test"), fetch("https://www.example.com"),
		fetch("https://other.test/example.com"), fetch("https://badexample.org"), fetch(`https://other.test\@example.com`))

	p = f.policy(t, Options{Mode: BypassPermissions, Deny: []string{"WebFetch(domain:example.com)", "WebFetch(domain:bücher.test)"}})
	expect(t, p, Deny, fetch(" https://www.Example.com."), fetch("https://ｅxample.com"), fetch("https://xn--bcher-kva.test"))
	expect(t, p, Ask, fetch("https://exa mple.com"), fetch("https:example.com"))
	expect(t, p, Allow, fetch("https://notexample.com"))
	if p.CheckHost("www.example.com") == nil || p.CheckHost("example.org") != nil {
		t.Error("CheckHost does not follow the deny rules")
	}
}

func TestArgumentsAreReadAsTheToolsReadThem(t *testing.T) {
	p := newFolder(t).policy(t, Options{Mode: BypassPermissions, Deny: []string{"Bash(git push *)", "Bash(true)", "Edit(12)"}})
	for _, c := range []struct {
		tool, arguments string
		want            Verdict
	}{
		{"Bash", `{"command":"git push","Command":"ls"}`, Deny},
		{"Bash", `{"command":"ls","command":"git push"}`, Deny},
		{"Bash", `{"command":"git push","command":"ls"}`, Allow},
		{"Bash", `{"comm\u0061nd":"git push"}`, Deny},
		{"Bash", `{"command":true}`, Deny},
		{"Exec", `{"executable":"git","args":"push"}`, Deny},
		{"Exec", `{"executable":"git","args":"[\"push\",1]"}`, Deny},
		{"Exec", `{"executable":"git","args":"pull"}`, Deny}, // The tool rejects a value that the turn has not coerced.
		{"Exec", `{"executable":"git","args":["push"]}`, Deny},
		{"Exec", `{"executable":"git","args":["pull"]}`, Allow},
		{"Write", `{"file_path":"12"}`, Deny},
		{"Write", `{"file_path":"13"}`, Allow},
		{"Bash", `["ls"]`, Deny},
	} {
		expect(t, p, c.want, Action{Tool: c.tool, Effect: tool.Execute, Arguments: json.RawMessage(c.arguments)})
	}
	if got := p.Decide(action("Bash", tool.Execute, object{"Command": "ls"}), nil); got != (Decision{Deny, "command is missing"}) {
		t.Errorf("got %v", got)
	}
}

func TestNarrow(t *testing.T) {
	p := newFolder(t).policy(t, Options{Mode: Auto, Allow: []string{"Bash(make)"}})
	narrowed, err := p.Narrow(Limit{Mode: Default, Tools: &Lists{Allowed: []string{"Bash", "Write"}}})
	must(t, err)
	expect(t, narrowed, Allow, bash("make"))
	expect(t, narrowed, Ask, bash("make all"), write("a.txt"))
	expect(t, narrowed, Deny, read("a.txt"))
	expect(t, p, Allow, read("a.txt"), write("a.txt"))
	if _, err := p.Narrow(Limit{Mode: "careful"}); err == nil {
		t.Error("an unknown mode was accepted")
	}
}

func TestNoMergeWidens(t *testing.T) {
	seed(t)
	f := newFolder(t)
	rules := rapid.SliceOfN(rapid.SampledFrom([]string{
		"Bash", "Bash(git *)", "Bash(rm *)", "Exec(make)", "Edit", "Edit(docs/**)", "Read(private/**)", "WebFetch(domain:example.com)", "mcp__s", "mcp__s__put",
	}), 0, 3)
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"Bash", "Exec", "Read", "Write", "WebFetch", "mcp__s", "put"}), 0, 3)
	actions := []Action{
		bash("ls"), bash("git push"), bash("rm a.txt"), bash("$X"), program("make"), read("a.txt"), read("private/plan.txt"), write("a.txt"),
		write("docs/a.md"), write(".git/config"), fetch("https://example.com"), mcp("s", "put", tool.Execute), mcp("s", "get", tool.Read),
	}
	modes := rapid.SampledFrom(allModes)
	rapid.Check(t, func(r *rapid.T) {
		options := Options{Mode: modes.Draw(r, "mode"), Allow: rules.Draw(r, "allow"), Ask: rules.Draw(r, "ask"), Deny: rules.Draw(r, "deny")}
		merged := f.policy(t, options)
		grants := merged.GrantFor(rapid.SampledFrom(actions).Draw(r, "granted"))
		for range 3 {
			lists := Lists{names.Draw(r, "allowed"), names.Draw(r, "denied")}
			if rapid.Bool().Draw(r, "all") {
				lists.Allowed = []string{"*"}
			}
			options.Mode = modes.Draw(r, "limit")
			before, alone := merged, f.policy(t, options)
			var err error
			merged, err = before.Narrow(Limit{options.Mode, &lists})
			must(t, err)
			for _, a := range actions {
				least := max(before.Decide(a, grants).Verdict, alone.Decide(a, grants).Verdict)
				if !Offered(lists.Allowed, lists.Denied, a.Tool, a.external(), a.OtherNames...) {
					least = Deny
				}
				if got := merged.Decide(a, grants).Verdict; got != least {
					r.Fatalf("%s %s: the merge says %s, and its strictest input %s", a.Tool, a.Arguments, got, least)
				}
			}
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	p := newFolder(b).policy(b, Options{Mode: Default, Allow: []string{"Bash(git *)", "Edit(docs/**)"}, Deny: []string{"Bash(rm *)", "Read(*.pem)"}})
	for name, a := range map[string]Action{"edit": write("docs/a.md"), "command": bash("git add . && git commit -m x"), "search": bash("grep -rn x src | head")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.Decide(a, nil)
			}
		})
	}
}

func TestSendingAFileFollowsTheModeAndTheReadRules(t *testing.T) {
	f := newFolder(t)
	publish := func(path string) Action { return action("PublishReplyFile", tool.Read, object{"path": path}) }
	send := func(path string) Action {
		return action("TelegramSendFile", tool.Send, object{"kind": "document", "path": path})
	}
	inline := action("TelegramSendFile", tool.Send, object{"kind": "document", "data": "aGk="})
	for mode, want := range map[Mode]Verdict{Plan: Deny, Default: Ask, AcceptEdits: Ask, Auto: Classify, BypassPermissions: Allow} {
		p := f.policy(t, Options{Mode: mode, Deny: []string{"Read(private)"}, Ask: []string{"Read(docs)"}})
		expect(t, p, want, send("a.txt"), inline, action("TelegramSendMessage", tool.Send, object{}), action("SlackSendMessage", tool.Send, object{}))
		expect(t, p, Allow, publish("a.txt"))
		expect(t, p, Ask, publish("docs/guide.md"))
		for _, path := range []string{"private/plan.txt", "links/private/plan.txt", ".env", "../outside/x.txt"} {
			expect(t, p, Deny, publish(path), send(path))
		}
	}
	p := f.policy(t, Options{Mode: Default, Allow: []string{"Read", "Edit"}})
	expect(t, p, Ask, send("a.txt"))
	if grant := p.GrantFor(send("a.txt")); len(grant) != 1 || grant[0].String() != "TelegramSendFile" {
		t.Errorf("the grant is %v", grant)
	}
	p = f.policy(t, Options{Mode: Default, Allow: []string{"TelegramSendFile"}, Ask: []string{"Read(docs)"}})
	expect(t, p, Allow, send("a.txt"))
	expect(t, p, Ask, send("docs/guide.md"))
	expect(t, f.policy(t, Options{Mode: BypassPermissions, Deny: []string{"Read"}}), Deny, publish("a.txt"), send("a.txt"))
}
