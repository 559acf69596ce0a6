package toolset

// IsLive implements turn.LiveProvider.
func (*Toolbox) IsLive() {}
