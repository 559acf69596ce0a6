package policy

// WithPaths returns a copy of p that checks file access against paths.
func (p *Policy) WithPaths(paths Paths) *Policy {
	scoped := *p
	scoped.paths = paths
	return &scoped
}
