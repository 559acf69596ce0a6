package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	protocol "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/mono-agent/mono-agent/host/internal/channels/a2a"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a/legacy"
)

const maxCardBytes = 1 << 20

// card is what a call needs of an agent card, in either version.
type card struct {
	Name                string
	Capabilities        struct{ Streaming bool }
	SupportedInterfaces []protocol.AgentInterface

	// These are 0.3's.
	URL                  string
	PreferredTransport   protocol.TransportProtocol
	AdditionalInterfaces []struct {
		URL       string
		Transport protocol.TransportProtocol
	}
}

// link is a way to call one agent.
type link struct {
	a2aclient.Transport
	card card
	via  protocol.AgentInterface
}

// Probe reads the agent's card, and says how a call would reach it. It sends no message.
func (a Agent) Probe(ctx context.Context) (string, error) {
	l, err := a.connect(ctx)
	if err != nil {
		return "", errors.New(explain(err))
	}
	return fmt.Sprintf("%.100q, by %s %.10s", l.card.Name, l.via.ProtocolBinding, l.via.ProtocolVersion), nil
}

func (a Agent) connect(ctx context.Context) (*link, error) {
	t, err := a.transport()
	if err != nil {
		return nil, err
	}
	l, client := &link{}, &http.Client{Transport: t}
	if l.card, err = readCard(ctx, client, t.home); err != nil {
		return nil, err
	}
	refused := errors.New("its card offers neither JSONRPC, in version 1 or 0.3, nor HTTP+JSON in version 1")
	for _, l.via = range l.card.interfaces() {
		address, err := url.Parse(l.via.URL)
		if err == nil {
			err = t.admits(address)
		}
		switch {
		case err != nil:
			refused = err
			continue
		case isLegacy(l.via):
			l.Transport = a2aclient.NewJSONRPCTransport(l.via.URL, &http.Client{Transport: legacy.Transport{Next: t}})
		case l.via.ProtocolBinding == protocol.TransportProtocolJSONRPC:
			l.Transport = a2aclient.NewJSONRPCTransport(l.via.URL, client)
		default:
			l.Transport = a2aclient.NewRESTTransport(address, client)
		}
		return l, nil
	}
	return nil, refused
}

func readCard(ctx context.Context, client *http.Client, home *url.URL) (read card, _ error) {
	if !strings.HasSuffix(home.Path, ".json") {
		home = home.JoinPath(a2a.CardPath)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, home.String(), nil)
	if err != nil {
		return read, err
	}
	response, err := client.Do(request)
	if err != nil {
		return read, fmt.Errorf("its card cannot be read: %s", explain(err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxCardBytes))
	if err != nil {
		return read, fmt.Errorf("its card cannot be read: %s", explain(err))
	}
	if json.Unmarshal(data, &read) != nil {
		return read, errors.New("what it serves is not an agent card; check its address")
	}
	return read, nil
}

// interfaces returns those that can be used, in the card's order but with version 1 first.
func (c card) interfaces() []protocol.AgentInterface {
	all := slices.Clone(c.SupportedInterfaces)
	if c.URL != "" {
		all = append(all, protocol.AgentInterface{URL: c.URL, ProtocolBinding: cmp.Or(c.PreferredTransport, protocol.TransportProtocolJSONRPC), ProtocolVersion: legacy.Version})
	}
	for _, more := range c.AdditionalInterfaces {
		all = append(all, protocol.AgentInterface{URL: more.URL, ProtocolBinding: more.Transport, ProtocolVersion: legacy.Version})
	}
	var current, old []protocol.AgentInterface
	for _, one := range all {
		isRPC := one.ProtocolBinding == protocol.TransportProtocolJSONRPC
		switch {
		case isLegacy(one) && isRPC:
			old = append(old, one)
		case strings.HasPrefix(string(one.ProtocolVersion)+".", "1.") && (isRPC || one.ProtocolBinding == protocol.TransportProtocolHTTPJSON):
			current = append(current, one)
		}
	}
	return append(current, old...)
}

func isLegacy(one protocol.AgentInterface) bool {
	return strings.HasPrefix(string(one.ProtocolVersion), legacy.Version)
}
