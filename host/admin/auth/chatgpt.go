package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"uuid"

	"golang.org/x/oauth2"
)

// OpenAI's flow for open-source and locally hosted clients: https://developers.openai.com/siwc/token-sharing-open-source.
const (
	// registrar is the client id with which a first sign-in asks for one of its own.
	registrar        = "dynamic_agent_client"
	planScope        = "chatgpt.tokens.use.direct"
	planResource     = "https://api.openai.com/v1"
	chatGPTTokenPath = "/api/accounts/oauth/token"
)

func signInChatGPT(ctx context.Context, a *attempt) (entry, error) {
	e, err := a.registration(ctx)
	if err != nil {
		return e, err
	}
	back, err := listen(false)
	if err != nil {
		return e, err
	}
	defer back.close()
	client := oauth2.Config{
		ClientID:    cmp.Or(e.ClientID, registrar),
		RedirectURL: back.address.String(),
		Scopes:      []string{"openid", "profile", "email", "offline_access", "resource.invoke", planScope},
		Endpoint:    oauth2.Endpoint{AuthURL: a.Server + "/api/accounts/authorize", TokenURL: a.Server + chatGPTTokenPath, AuthStyle: oauth2.AuthStyleInParams},
	}
	verifier, nonce, resource := oauth2.GenerateVerifier(), rand.Text(), oauth2.SetAuthURLParam("resource", planResource)
	params := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(verifier), resource, oauth2.SetAuthURLParam("nonce", nonce), oauth2.SetAuthURLParam("ext_agent_host_id", e.HostID),
	}
	if e.ClientID == "" {
		params = append(params, oauth2.SetAuthURLParam("agent_name_hint", "mono-agent"))
	}
	approval, err := back.await(ctx, a.LoginOptions, client.AuthCodeURL(back.state, params...))
	if err != nil {
		return e, err
	}
	issued := cmp.Or(approval.Get("client_id"), client.ClientID)
	if issued == registrar || (e.ClientID != "" && issued != e.ClientID) {
		return e, errors.New("the server did not confirm this installation's registration; run `mono-agent auth logout " + chatGPT + "` and start again")
	}
	e.ClientID, client.ClientID = issued, issued
	token, err := client.Exchange(withClient(ctx), approval.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return e, fmt.Errorf("%w; the account needs an eligible ChatGPT plan, such as Plus or Pro", plainly(err))
	}
	if err := checkGrant(token, nonce); err != nil {
		return e, err
	}
	return e.withToken(token)
}

// registration returns the ids that OpenAI wants to see again at each sign-in. The host's is stored before its first use.
func (a *attempt) registration(ctx context.Context) (entry, error) {
	e := entry{Type: typeSignIn, HostID: a.earlier.HostID}
	if vendorOf(chatGPT).serverOf(a.earlier) == a.Server {
		e.ClientID = a.earlier.ClientID
	}
	if e.HostID != "" {
		return e, nil
	}
	e.HostID = "urn:uuid:" + uuid.New().String()
	a.earlier.Type, a.earlier.HostID = typeSignIn, e.HostID
	return e, a.store.put(ctx, chatGPT, a.earlier)
}

// checkGrant leaves out the ID token's signature: the token came straight from the issuer, and no identity is taken from it.
func checkGrant(token *oauth2.Token, nonce string) error {
	if scopes, _ := token.Extra("scope").(string); !slices.Contains(strings.Fields(scopes), planScope) {
		return errors.New("use of the ChatGPT plan was not allowed; start again and allow it")
	}
	idToken, _ := token.Extra("id_token").(string)
	_, rest, _ := strings.Cut(idToken, ".")
	payload, _, _ := strings.Cut(rest, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(payload)
	var claims struct{ Nonce string }
	if err != nil || json.Unmarshal(decoded, &claims) != nil || claims.Nonce != nonce {
		return errors.New("the server's answer is for another sign-in; start again")
	}
	return nil
}

func renewChatGPT(ctx context.Context, server string, e entry) (entry, error) {
	return refresh(ctx, server+chatGPTTokenPath, e, url.Values{"resource": {planResource}})
}

func revokeChatGPT(ctx context.Context, server string, e entry) error {
	form := url.Values{"token": {e.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {e.ClientID}}
	return post(ctx, server+"/api/accounts/oauth/revoke", formType, form.Encode(), e.Refresh, nil)
}
