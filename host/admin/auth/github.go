package auth

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

const gitHubTokenPath = "/login/oauth/access_token"

// ErrNoClientID is a sign-in to github-copilot without an OAuth app. GitHub publishes none for other programs to use.
var ErrNoClientID = errors.New("GitHub needs the client id of an OAuth app of your own. " +
	"Register one at https://github.com/settings/applications/new with Enable Device Flow ticked, " +
	"and give its id with --client-id or in GITHUB_COPILOT_CLIENT_ID")

// signInGitHub is the device flow. Copilot takes the GitHub token as it is.
func signInGitHub(ctx context.Context, a *attempt) (entry, error) {
	client := oauth2.Config{
		ClientID: strings.TrimSpace(cmp.Or(a.ClientID, a.store.cfg.Getenv("GITHUB_COPILOT_CLIENT_ID"))),
		Scopes:   []string{"read:user"},
		Endpoint: oauth2.Endpoint{TokenURL: a.Server + gitHubTokenPath, AuthStyle: oauth2.AuthStyleInParams},
	}
	if client.ClientID == "" {
		return entry{}, ErrNoClientID
	}
	// oauth2's own request for a code cannot be cancelled, and misses an error that comes with a status of 200.
	var device oauth2.DeviceAuthResponse
	err := post(ctx, a.Server+"/login/device/code", formType, url.Values{"client_id": {client.ClientID}, "scope": client.Scopes}.Encode(), "", &device)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status < 500 {
		return entry{}, errors.Join(err, ErrNoClientID)
	}
	if err != nil {
		return entry{}, err
	}
	if !isSafeAddress(device.VerificationURI) || checkKey(device.UserCode) != nil || device.Interval < 0 || device.Interval > 600 {
		return entry{}, errors.New("the server gave no usable page and code")
	}
	a.Show(device.VerificationURI, device.UserCode)
	token, err := client.DeviceAccessToken(withClient(ctx), &device)
	if errors.Is(err, context.DeadlineExceeded) {
		return entry{}, errors.New("the code has expired, or the server stopped answering; start again")
	}
	if err != nil {
		return entry{}, plainly(err)
	}
	return entry{ClientID: client.ClientID}.withToken(token)
}

// renewGitHub is for apps whose tokens expire. One from the device flow is renewed without the app's secret.
func renewGitHub(ctx context.Context, server string, e entry) (entry, error) {
	return refresh(ctx, server+gitHubTokenPath, e, url.Values{})
}
