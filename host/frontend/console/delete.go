package console

// deleteConversation needs a running agent, as every other write of the console does.
func deleteConversation(c call) (any, error) {
	var body struct{ Conversation string }
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if isSelfConfig(body.Conversation) {
		return nil, errTerminalOnly
	}
	return c.agent.DeleteConversation(c.Context(), body.Conversation)
}
