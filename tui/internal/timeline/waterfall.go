package timeline

import (
	"math"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// RenderBar draws the step on the run's time axis: a dotted line while it waited, and a solid one while it worked.
func RenderBar(s *transcript.Step, t theme.Theme, tone browse.Tone, start time.Time, length time.Duration, width int) string {
	if width <= 0 {
		return ""
	}
	cell := func(at time.Time) int {
		return min(max(int(math.Round(float64(at.Sub(start))/float64(max(length, 1))*float64(width))), 0), width)
	}
	from := min(cell(s.Start), width-1)
	work := max(cell(s.Work), from)
	solid := strings.Repeat("━", max(cell(s.End)-work, 0))
	if solid == "" {
		solid, work = "╸", min(work, width-1)
	}
	return cells.Spaces(from) + t.Muted.Render(strings.Repeat("┄", work-from)) + tone.Style(t).Render(solid)
}
