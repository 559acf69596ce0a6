package transport

// GetTemperature returns the temperature to send, at most maximum, and whether to send one.
// isAccepted is false where the adapter knows that this request would be refused with one.
// None is sent to a model that the config or the catalog lists as refusing it.
func (a *Attempt) GetTemperature(maximum float64, isAccepted bool) (float64, bool) {
	if a.Request.Temperature == nil {
		return 0, false
	}
	if !isAccepted || isFalse(a.Endpoint.Temperature) {
		a.fit.note(a.warning("field_unsupported", "does not accept temperature with these settings, so it is not sent"))
		return 0, false
	}
	return min(*a.Request.Temperature, maximum), a.Optional("temperature")
}
