package secret

// InVariables returns the values whose names mark them as credentials, and the credentials inside addresses.
func InVariables(variables map[string]string) (secrets []string) {
	for name, value := range variables {
		_, inAddress := SplitURL(value)
		if secrets = append(secrets, inAddress...); IsName(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
