package console

import "github.com/mono-agent/mono-agent/host/client"

func showApp(c call) (any, error) {
	e, err := c.event()
	if err != nil {
		return nil, err
	}
	return c.agent.App(c.Context(), e.RunID, e.Seq)
}

// callAppTool only passes the call on. The agent has it confirmed, and records it.
func callAppTool(c call) (any, error) {
	e, err := c.event()
	if err != nil {
		return nil, err
	}
	var asked client.AppCall
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	asked.RunID, asked.Seq = e.RunID, e.Seq
	return c.agent.CallAppTool(c.Context(), asked)
}
