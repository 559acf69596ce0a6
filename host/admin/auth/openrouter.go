package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	"golang.org/x/oauth2"
)

// signInOpenRouter is PKCE with no client id, and ends in an ordinary API key: https://openrouter.ai/docs/oauth.
func signInOpenRouter(ctx context.Context, a *attempt) (entry, error) {
	back, err := listen(true)
	if err != nil {
		return entry{}, err
	}
	defer back.close()
	verifier := oauth2.GenerateVerifier()
	approval, err := back.await(ctx, a.LoginOptions, a.Server+"/auth?"+url.Values{
		"callback_url": {back.address.String()}, "code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode())
	if err != nil {
		return entry{}, err
	}
	code := approval.Get("code")
	payload, _ := json.Marshal(map[string]string{"code": code, "code_verifier": verifier, "code_challenge_method": "S256"}) // strings always encode
	var answer struct{ Key string }
	if err := post(ctx, a.Server+"/api/v1/auth/keys", "application/json", string(payload), code, &answer); err != nil {
		return entry{}, err
	}
	if err := checkKey(answer.Key); err != nil {
		return entry{}, fmt.Errorf("the server's key %w", err)
	}
	return entry{Type: typeKey, Key: escapeKey(answer.Key)}, nil
}
