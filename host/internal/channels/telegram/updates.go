package telegram

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
)

// getUpdates is a call that the library keeps to itself. Its errors are the library's.
func (a *api) getUpdates(ctx context.Context, offset int64, hold time.Duration) ([]*models.Update, error) {
	form := url.Values{"timeout": {strconv.Itoa(int(hold.Seconds()))}, "allowed_updates": {`["message","callback_query"]`}}
	if offset != 0 {
		form.Set("offset", strconv.FormatInt(offset, 10))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.root+"/bot"+a.Token()+"/getUpdates", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := a.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		OK          bool
		Result      []json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("Telegram's answer cannot be read: %w", err)
	}
	switch code := response.StatusCode; {
	case answer.OK:
		return decodeUpdates(answer.Result)
	case code == http.StatusUnauthorized, code == http.StatusNotFound:
		return nil, bot.ErrorUnauthorized
	case code == http.StatusConflict:
		return nil, fmt.Errorf("%w: %s", bot.ErrorConflict, answer.Description)
	case code == http.StatusTooManyRequests:
		return nil, &bot.TooManyRequestsError{Message: answer.Description, RetryAfter: answer.Parameters.RetryAfter}
	default:
		return nil, fmt.Errorf("%w: %s", statusError(code), answer.Description)
	}
}

func decodeUpdates(raws []json.RawMessage) ([]*models.Update, error) {
	updates := make([]*models.Update, len(raws))
	for i, raw := range raws {
		if json.Unmarshal(raw, &updates[i]) != nil {
			updates[i] = salvage(raw)
		}
		if updates[i] == nil || updates[i].ID == 0 {
			return nil, errors.New("Telegram sent an update without an id")
		}
	}
	return updates, nil
}

// salvage reads an update of which the library cannot read some part, such as a field of a newer Bot API.
func salvage(raw json.RawMessage) *models.Update {
	var loose struct {
		ID      int64                      `json:"update_id"`
		Message map[string]json.RawMessage `json:"message"`
	}
	_ = json.Unmarshal(raw, &loose) // what it cannot read stays empty
	update := &models.Update{ID: loose.ID}
	for name, value := range loose.Message {
		member, _ := json.Marshal(map[string]json.RawMessage{name: value})
		if json.Unmarshal(member, new(models.Message)) == nil {
			_ = json.Unmarshal(member, &update.Message)
		}
	}
	return update
}

const (
	offsetNote = Name + ":offset"
	// keptFor is how long Telegram keeps an update.
	keptFor = 24 * time.Hour
)

// offset says that every update before Next is in the ledger. Dropping it is safe, since a message is taken only once.
type offset struct {
	// Bot is a short hash of the token and the server.
	Bot  string    `json:"bot"`
	Next int64     `json:"next"`
	At   time.Time `json:"at"`
}

// toSend drops an old offset. After a quiet week Telegram picks new ids at random, and it would confirm lower ones unseen.
func (o offset) toSend(now time.Time) int64 {
	if now.Sub(o.At).Abs() > keptFor {
		return 0
	}
	return o.Next
}

func (c *Channel) loadOffset() offset {
	sum := sha256.Sum256([]byte(c.api.root + "\n" + c.api.Token()))
	fresh := offset{Bot: fmt.Sprintf("%x", sum[:6])}
	var saved offset
	if _, err := c.agent.Note(offsetNote, &saved); err != nil || saved.Bot != fresh.Bot {
		return fresh
	}
	return saved
}

func (c *Channel) saveOffset(position *offset, next int64) {
	if next == 0 {
		return
	}
	// Round leaves the wall clock, which also runs while the machine sleeps.
	position.Next, position.At = next, c.Now().Round(0)
	if err := c.agent.SetNote(offsetNote, position); err != nil {
		c.Log.Warn("telegram cannot save its offset", "error", err)
	}
}
