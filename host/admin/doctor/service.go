package doctor

import (
	"github.com/mono-agent/mono-agent/host/admin/service"
)

// background takes the error of looking the service up.
func (e examination) background(lookup error) Section {
	section := newSection("service", "Service")
	if lookup != nil {
		section.add(Disabled, "%v", lookup)
		return section
	}
	installed := e.status.Manager != ""
	if installed {
		section.add(OK, "%s under %s", e.status.State, e.status.Manager)
	} else {
		section.add(Disabled, "none is installed; `mono-agent start` installs one")
	}
	for _, finding := range e.service.Findings(e.status) {
		section.note(finding, Error)
	}
	for _, finding := range e.service.ShellFindings() {
		section.note(finding, Waiting)
	}
	return section
}

func (s *Section) note(finding service.Finding, ifBroken Status) {
	if finding.Broken {
		s.add(ifBroken, "%s", finding)
	} else {
		s.warn("%s", finding)
	}
}

func (e examination) logs() Section {
	section := newSection("logs", "Logs")
	if e.service != nil {
		for _, file := range e.service.LogFiles() {
			section.add(OK, "%s, %d KiB", file.Path, (file.Bytes+1023)/1024)
		}
	}
	if len(section.Details) == 0 {
		section.add(Disabled, "only the service keeps a log")
	}
	return section
}
