package legacy

import (
	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Card adds the fields that a 0.3 client reads. Those of 1.0 stay, for a client that does not say which it speaks.
// The card's first interface is the preferred one, and its schemes are all bearer tokens.
func Card(card *a2a.AgentCard) any {
	both := decode(encode(card))
	var interfaces, security []object
	for _, one := range card.SupportedInterfaces {
		if one.ProtocolVersion == Version {
			interfaces = append(interfaces, object{"url": one.URL, "transport": one.ProtocolBinding})
		}
	}
	both["protocolVersion"], both["additionalInterfaces"] = Version+".0", interfaces
	both["url"], both["preferredTransport"] = interfaces[0]["url"], interfaces[0]["transport"]
	schemes, _ := both["securitySchemes"].(object)
	for name, value := range schemes {
		scheme := value.(object)
		scheme["type"], scheme["scheme"] = "http", "bearer"
		security = append(security, object{name: []string{}})
		both["security"] = security
	}
	return both
}
