package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// TestMain makes the test binary a stdio server when FIXTURE is set. Its value lists the server's quirks.
func TestMain(m *testing.M) {
	if quirks := os.Getenv("FIXTURE"); quirks != "" {
		serveStdio(quirks)
		return
	}
	os.Exit(m.Run())
}

func serveStdio(quirks string) {
	has := func(quirk string) bool { return strings.Contains(quirks, quirk) }
	if has("raw") {
		serveRawStdio(os.Getenv("SCENARIO"))
		return
	}
	if gate := os.Getenv("GATE"); gate != "" {
		for !exists(gate) {
			if has("fails") {
				fmt.Fprintln(os.Stderr, "\x1b[31mno database\x1b[0m with key", os.Getenv("API_KEY"))
				os.Exit(3)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	if has("noisy") {
		fmt.Println("Welcome to the server!\r\n\n{\"level\":\"info\"}\n{broken\n" + strings.Repeat("=", 1<<20))
		for range 20_000 {
			fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 30))
		}
		fmt.Fprintln(os.Stderr, strings.Repeat("x", 1<<20))
	}
	if has("forks") {
		sleeper := exec.Command("/bin/sh", "-c", `trap "" TERM; exec sleep 99`)
		sleeper.Stdout, sleeper.Stderr = os.Stdout, os.Stderr
		if sleeper.Start() == nil {
			os.Setenv("SLEEPER", fmt.Sprint(sleeper.Process.Pid))
		}
	}
	server := newFixture(os.Getenv("JOURNAL"))
	if names := os.Getenv("TOOLS"); names != "" {
		server = serverWith(strings.Split(names, ",")...)
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

var anyObject = map[string]any{"type": "object"}

// serverWith has tools that answer with their name and the variable WHO.
func serverWith(names ...string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "named"}, &sdk.ServerOptions{PageSize: 40})
	for _, name := range names {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: anyObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return textResult(os.Getenv("WHO") + name), nil
		})
	}
	return server
}

type fixtureArguments struct {
	Text   string
	Count  int
	Schema json.RawMessage
	Result *sdk.CallToolResult
}

// newFixture returns the server of most tests. It notes what happens to it in the file journal.
func newFixture(journal string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "fixture"}, nil)
	note := func(line string) {
		if file, err := os.OpenFile(journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
			fmt.Fprintln(file, line)
			file.Close()
		}
	}
	type handler func(context.Context, *sdk.CallToolRequest, fixtureArguments) (*sdk.CallToolResult, error)
	add := func(name string, run handler) {
		spec := &sdk.Tool{Name: name, InputSchema: anyObject, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "echo"}}
		server.AddTool(spec, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var arguments fixtureArguments
			if err := json.Unmarshal(request.Params.Arguments, &arguments); err != nil {
				return nil, err
			}
			note(name)
			return run(ctx, request, arguments)
		})
	}
	simple := func(name string, run func(fixtureArguments) string) {
		add(name, func(_ context.Context, _ *sdk.CallToolRequest, a fixtureArguments) (*sdk.CallToolResult, error) {
			return textResult(run(a)), nil
		})
	}
	simple("echo", func(a fixtureArguments) string { return strings.Repeat(a.Text, max(a.Count, 1)) })
	simple("env", func(a fixtureArguments) string { return "=" + os.Getenv(a.Text) })
	simple("pid", func(fixtureArguments) string { return fmt.Sprint(os.Getpid()) })
	simple("cwd", func(fixtureArguments) string { dir, _ := os.Getwd(); return dir })
	simple("crash", func(fixtureArguments) string { os.Exit(7); return "" })
	simple("grow", func(a fixtureArguments) string {
		simple(a.Text, func(fixtureArguments) string { return "grown" })
		server.RemoveTools("cwd")
		return "ok"
	})
	simple("babble", func(fixtureArguments) string {
		fmt.Println(`{"jsonrpc":"2.0","id":"x","method":"elicitation/create"}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/progress"}`)
		return "ok"
	})
	add("give", func(_ context.Context, _ *sdk.CallToolRequest, a fixtureArguments) (*sdk.CallToolResult, error) {
		if a.Result == nil {
			return nil, fmt.Errorf("%s", a.Text)
		}
		return a.Result, nil
	})
	add("hang", func(ctx context.Context, _ *sdk.CallToolRequest, _ fixtureArguments) (*sdk.CallToolResult, error) {
		<-ctx.Done()
		note("cancelled")
		return nil, ctx.Err()
	})
	add("work", func(ctx context.Context, request *sdk.CallToolRequest, a fixtureArguments) (*sdk.CallToolResult, error) {
		for step := 1; step <= a.Count && ctx.Err() == nil; step++ {
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: request.Params.GetProgressToken(), Message: "working", Progress: float64(step), Total: float64(a.Count),
			})
			time.Sleep(50 * time.Millisecond)
		}
		return textResult("done"), nil
	})
	add("ask", func(_ context.Context, request *sdk.CallToolRequest, a fixtureArguments) (*sdk.CallToolResult, error) {
		if answer := request.Params.InputResponses["form"]; answer != nil {
			return textResult(string(encode(answer))), nil
		}
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"form": &sdk.ElicitParams{Message: a.Text, RequestedSchema: a.Schema}}}, nil
	})
	return server
}
