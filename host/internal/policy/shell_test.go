package policy

import (
	"os"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/tool"
)

func TestAllowRulesCoverEveryCommand(t *testing.T) {
	p := newFolder(t).policy(t, Options{Mode: Default, Allow: []string{
		"Bash(git *)", "Bash(npm run test:*)", "Bash(make build)", "Bash(python3)", "Bash(docker * --help)", "Bash(~/bin/tool *)", "Bash(exact:rm *.tmp > log)",
	}})
	expectCommands(t, p, Allow,
		"git", "git push", `"git" commit -m 'a; rm x'`, "git add . && git commit || make  build", "git push 2>&1 | tail -5", "git push &>/dev/null",
		"git add *.go $FILE", "git commit -F - <<'E'\n$(text)\nE", "git push \\\n  origin", "git push # rm x", "cd src && make build", "cat a.txt | git apply",
		"npm run test", "npm run test -- -u", "npm run test:unit", "python3", "docker run --help", "~/bin/tool x", "rm *.tmp > log\n")
	expectCommands(t, p, Ask,
		"git status; rm x", "git status\nrm x", "git status & rm x", "git log | sh", "git log $(rm x)", "git log `rm x`", `git log "$(git x)"`,
		"git diff <(rm x)", "git log > out", "git log >> out", "git log >& out", "git apply < patch", "git log &>/dev/null rm x", "FOO=bar git push",
		"PATH=.; git push", "export A=1; git push", "git push '", "git ${x:=a}", "git $((x))", "git() { rm x; }; git", "for a in b; do git push; done",
		"git commit -F - <<E\n$(rm x)\nE", "git commit -F - <<E; git push\n$(rm x)\nE", "git a # \\\nrm x", "git a\\\r\nrm x", "git \"$\\\n(rm x)\"",
		"gitk", "./git push", "/usr/bin/git push", "$GIT push", "sudo git push", "'git push'", "make build clean", "make", "npm run tests",
		"echo code | python3", "python3 <<< code", "docker run x", "'~/bin/tool' x", "rm a.tmp > log", "cd ../outside && make build",
		"git checkout other && cat a.txt", "git "+strings.Repeat("a", maxScriptBytes))
	expect(t, p, Allow, program("git", "commit", "-m", "$(a); b"), program("make", "build"), program("~/bin/tool"))
	expect(t, p, Ask, program("make build"), program("sh", "-c", "git push"), action("Bash", tool.Execute, object{"command": "make build", "workdir": "links/out"}))
}

func TestDenyRulesMatchAnyCommand(t *testing.T) {
	f := newFolder(t)
	rules := []string{"Bash(rm *)", "Bash(git push --force *)", "Bash(chmod -Rf ~)", "Bash(export *)"}
	p := f.policy(t, Options{Mode: BypassPermissions, Allow: []string{"Bash"}, Deny: rules})
	caught := []string{
		"rm", "ls; rm x", "ls # \\\nrm x", "ls | rm x", "echo $(rm x)", "echo \"`rm x`\"", "cat <(rm x)", "A=$(rm x)", "A=1 rm x", "echo ${a:-$(rm x)}", "ls > $(rm x)",
		"cat <<E\n$(rm x)\nE", "if true; then (rm x); fi", "f() { rm x; }", "time rm x", "rm x\necho '", "rm $X", "export A=1",
		"/bin/rm x", "RM x", `\rm x`, `r''m x`, `"r"m x`, "$'rm' x", "r\\\nm x", "~/bin/rm x",
		"bash -c 'rm x'", "sh -ec \"ls; rm $X\"", "bash -o pipefail -c 'sh -c \"rm x\"'", "eval rm x", "trap 'rm x' EXIT",
		"env rm x", "env -i -u B A=1 rm x", "sudo -u bob rm x", "sudo --user bob rm x", "command rm x", "exec rm x", "timeout -s KILL 5s nice -n 1 rm x",
		"ls | xargs rm", "xargs -0 -n 1 rm", "xargs -I % sh -c 'rm %'", `find . -exec ls {} \; -exec rm {} +`, "busybox rm x",
		"git push --force", "git push origin main --force", "git -C src push --force", "chmod -f -R ~", "chmod -fR ~",
	}
	expectCommands(t, p, Deny, caught...)
	expectCommands(t, f.policy(t, Options{Mode: BypassPermissions, Ask: rules}), Ask, caught...)
	expectCommands(t, p, Ask,
		"$X x", "$(echo rm) x", "r? x", "/bin/r[m] x", "{rm,x}", `$'\x72m' x`, "echo '", "eval $X", "bash -c \"$X\"", "echo rm x | sh", "bash <<< 'rm x'",
		"source <(echo rm x)", "sh /dev/stdin", "env -S 'rm x'", "sudo $X", "sudo -s", "su -c 'rm x'", "git $X", "git push origin $X", "echo --force | xargs git push",
		"xargs -I % % x", "find . $X", `find /bin -exec {} x \;`, "x='a[$(rm x)]'; echo $((x))", "ls &>/dev/null rm x", strings.Repeat("env ", 20)+"rm x",
		strings.Repeat("ls;", 2000)+"rm x", strings.Repeat("(", 30_000))
	expectCommands(t, p, Allow,
		"echo rm x", "rmdir x", "git rm x", "git push origin main", "git commit -m push --force", "git add *.go", "echo $HOME $(date) > out", "[ -f x ] && make",
		"command -v rm", "xargs -0 grep rm", "sudo ls rm", "bash build.sh", "source venv/bin/activate", "bash -c 'make all'", "chmod -Rf src", "find . -name rm",
		"cat > f <<'E'\nrm x\nE")
	expect(t, p, Deny, program("/bin/rm", "x"), program("env", "rm"), program("bash", "-c", "ls; rm x"))
	expect(t, p, Allow, program("echo", "; rm x", "$X"))

	expect(t, f.policy(t, Options{Mode: BypassPermissions, Deny: []string{"Bash"}}), Deny, bash("ls"), program("ls"))
	expect(t, f.policy(t, Options{Mode: BypassPermissions, Deny: []string{"Exec(ls *)", "Edit"}}), Allow, bash("ls"), bash("$X"))
}

func TestReadOnlyCommands(t *testing.T) {
	f := newFolder(t)
	p := f.policy(t, Options{Mode: Default, Deny: []string{"Read(private/**)"}, Ask: []string{"Read(*.pem)"}})
	expectCommands(t, p, Allow,
		"ls", "ls -la src", "ls -R src", "pwd; echo hi", "cat a.txt src/to-a", "cat "+f.dir+"/a.txt", "cat missing 2>/dev/null || true", "wc -l *.txt src/*.go",
		"head -n 5 a.txt | tail -2 | sort -rn | uniq -c | cut -d / -f1 | tr a b", "sed -n '1,5p' a.txt", "diff -u a.txt b.txt", "date -u +%F",
		"grep -n .env a.txt", "grep -rn '/api/' src --include='*.go'", "rg -i x src docs", "ls | rg x", "cd src && grep -r x .", "cd src; cat main.go",
		`find src keys \( -name '*.go' -o -type d \) -print`, "du -sh src",
		"git status --short", "git --no-pager log --oneline -5", "git log -n 3 --format='%h %s' main..HEAD", "git diff --stat HEAD~1", "git diff src",
		"git diff HEAD~1 -- src a.txt", "git log -p src/main.go", "git blame a.txt", "git branch -a", "git rev-parse --abbrev-ref HEAD")
	expectCommands(t, p, Ask,
		"cat .env", "cat .e*", "cat .en?", "cat .[e]nv", "cat .e{n,}v", "cat ./src/../.env", `cat .e""nv`, "cat -- .env", "cat < .env", "cat links/env", "cat links/hard",
		"cat links/*", "cat */plan.txt", "cat links/out/x.txt", "cat ../outside/x.txt", "cat $F", "cat ~/notes/todo.md", "echo $HOME", "echo *", "ls ..", "ls .state",
		"cat /proc/self/cwd/a.txt", "cat private/plan.txt", "cat links/private/plan.txt", "cat keys/id.pem", "cat keys/*", "head a.txt -n .env",
		"grep -r x .", "grep -r x", "grep -r x keys", "grep -r x links", "grep -R x src", "grep -e x .env", "grep -f .env a.txt", "grep -d recurse x .", "grep * a.txt",
		"rg x", "rg --pre sh x src", "ls | rg x <<E\nE", "diff src keys", "ls -R", "find .", "find -L src", "find src -delete", `find src -exec ls \;`, "find src -fprint x",
		"cd src && cat ../.env", "cd missing; grep -r x .", "cd src | grep -r x .", "! cd src && grep -r x .", "cd src || grep -r x .", "cd", "cd -", "cd docs/to-src/.. && ls",
		"sort -o a.txt b.txt", "sort --compress-program=sh a.txt", "uniq a.txt b.txt", "uniq *.txt", "sed -i p a.txt", "sed -n 'w x' a.txt", "sed -n 1p -i a.txt",
		"tail -f a.txt", "date 0101", "echo x > a.txt", "./cat a.txt", "LD_PRELOAD=x cat a.txt", "env", "printenv",
		"git diff", "git show", "git show HEAD:.env", "git show -- src", "git log -p", "git log -p main --", "git diff 1a2b3c -- a.txt", "git diff -- '*'", "git diff -- .env",
		"git diff --output=x src", "git diff --no-index a.txt b.txt", "git -c core.pager=sh log", "git -C .. status", "git status -v", "git branch new", "git branch -D main",
		"git tag v1", "cd bare && git status", "git push")
	expect(t, p, Ask, program("cat", ".env"), action("Bash", tool.Execute, object{"command": "ls", "workdir": "../outside"}))
	expect(t, p, Allow, action("Bash", tool.Execute, object{"command": "rg x", "workdir": "src"}))
	expectCommands(t, f.policy(t, Options{Mode: Default, Ask: []string{"Read"}}), Ask, "cat a.txt", "ls")

	f.write(t, "-r.txt")
	expectCommands(t, p, Ask, "grep x *.txt")

	for _, name := range []string{".env", ".state", "links"} {
		must(t, os.RemoveAll(f.dir+"/"+name))
	}
	expectCommands(t, f.policy(t, Options{Mode: Default}), Allow, "git diff", "git show HEAD", "git log -p", "grep -r x .", "rg x", "find .")
}
