package policy

// IsAllowedUnderBypass reports whether action would run if no mode restricted it, that is, whether no rule or protection stops it.
func (p *Policy) IsAllowedUnderBypass(action Action) bool {
	unrestricted := *p
	unrestricted.modes = []Mode{BypassPermissions}
	return unrestricted.Decide(action, nil).Verdict == Allow
}
