package scaffold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
)

const (
	tokenPatience  = 10 * time.Second
	maxAnswerBytes = 8 << 20
)

// HasToken reports whether a channel's token is known already.
func (c Choices) HasToken(variable string) bool {
	cfg, err := c.alone(DemoModel).Config()
	return err == nil && map[string]string{TelegramToken: cfg.Telegram.BotToken, SlackBotToken: cfg.Slack.BotToken, SlackAppToken: cfg.Slack.AppToken}[variable] != ""
}

// CheckToken asks Telegram or Slack whose token this is. The answer is untrusted text, and the error holds no token.
func (c Choices) CheckToken(ctx context.Context, variable, token string) (owner string, err error) {
	cfg, err := c.alone(DemoModel).Config()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, tokenPatience)
	defer cancel()
	if variable == TelegramToken {
		var me struct{ Username string }
		err := askTelegram(ctx, cfg, token, "getMe", &me)
		return "@" + me.Username, err
	}
	owner, err = checkSlack(ctx, cfg, variable, token)
	return owner, hideToken(err, token)
}

// SlackManifest returns the JSON from which Slack creates the agent's app.
func (c Choices) SlackManifest() (string, error) {
	cfg, err := c.alone(DemoModel).Config()
	if err != nil {
		return "", err
	}
	return slack.Manifest(c.Name, cfg.Slack), nil
}

func checkSlack(ctx context.Context, cfg *config.Config, variable, token string) (string, error) {
	root := cmp.Or(cfg.Slack.APIRoot, "https://slack.com/api")
	if variable == SlackAppToken {
		_, err := askChat(ctx, "Slack", root, "/apps.connections.open", token)
		return "Socket Mode is on", err
	}
	answer, err := askChat(ctx, "Slack", root, "/auth.test", token)
	return "@" + answer.User + " in " + answer.Team, err
}

// chatAnswer has the fields of both Telegram's answers and Slack's.
type chatAnswer struct {
	OK                             bool
	Description, Error, User, Team string
	Code                           int `json:"error_code"`
	Result                         json.RawMessage
}

func askChat(ctx context.Context, service, root, path, bearer string) (answer chatAnswer, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(root, "/")+path, nil)
	if err != nil {
		return answer, err
	}
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	// A bare transport follows no redirect, so the token goes to this server alone.
	response, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return answer, fmt.Errorf("%s cannot be reached at %s", service, req.URL.Host)
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) != nil {
		return answer, fmt.Errorf("%s answered HTTP %d", service, response.StatusCode)
	}
	if !answer.OK {
		return answer, fmt.Errorf("%s refused the token: %s", service, cmp.Or(answer.Description, answer.Error))
	}
	return answer, nil
}

func hideToken(err error, token string) error {
	if err == nil || len(token) < 8 { // a shorter text is no token, and may be part of a word
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), token, "(hidden)"))
}
