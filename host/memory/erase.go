package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
)

// minQuoteBytes keeps a very short entry from being found inside unrelated text.
const minQuoteBytes = 12

// cut is lines that were taken out of a file, with the index that the first had. ID is set if they are an entry.
type cut struct {
	File  string       `json:"file"`
	At    int          `json:"at"`
	ID    string       `json:"id,omitempty"`
	Lines []lines.Line `json:"lines"`
}

// erased is the entries that are being forgotten.
type erased []Entry

func (gone erased) has(id string) bool {
	return slices.ContainsFunc(gone, func(e Entry) bool { return e.ID == id })
}

func (gone erased) quotedIn(text string) bool {
	text = folded(oneLine(text))
	return slices.ContainsFunc(gone, func(e Entry) bool { return len(e.Text) >= minQuoteBytes && strings.Contains(text, folded(e.Text)) })
}

// cameFrom reports whether a turn's text may hold one of the entries.
func (gone erased) cameFrom(runID, text string) bool {
	return gone.quotedIn(text) || runID != "" && slices.ContainsFunc(gone, func(e Entry) bool { return e.Origin.RunID == runID })
}

// forget takes the entries themselves out last. Until then, a repeat after a crash can find their copies from them.
// If exact is set, it removes no other audit entry and no queued turn.
func (d *draft) forget(ids []string, exact bool) error {
	if len(ids) == 0 {
		return nil
	}
	names, err := d.m.allEntryFiles()
	if err != nil {
		return err
	}
	var gone erased
	holders := map[string]bool{}
	isListed := map[string]bool{}
	for _, id := range ids {
		isListed[id] = true
	}
	for _, name := range names {
		entries, _ := d.m.readEntries(name)
		for _, e := range entries {
			if isListed[e.ID] {
				gone, holders[name] = append(gone, e.Entry), true
			}
		}
	}
	if err := cmp.Or(d.forgetQueued(gone, exact), d.forgetLinks(ids, gone)); err != nil {
		return err
	}
	for _, name := range names {
		removesCopies := !exact && strings.HasPrefix(name, auditDir+"/")
		if !removesCopies && !holders[name] {
			continue
		}
		file, err := d.open(name)
		if err != nil {
			return err
		}
		entries, _ := parseEntries(name, file)
		var cuts []cut
		for _, e := range entries {
			if isListed[e.ID] || removesCopies && gone.cameFrom(e.Origin.RunID, e.Text) {
				cuts = append(cuts, cut{name, e.first, e.ID, slices.Clone(file.Lines[e.first : e.last+1])})
			}
		}
		d.take(file, cuts)
	}
	return nil
}

func (d *draft) take(file *lines.File, cuts []cut) {
	for _, c := range slices.Backward(cuts) {
		file.Lines = slices.Delete(file.Lines, c.At, c.At+len(c.Lines))
		d.put(c.File, file)
	}
	d.cuts = append(d.cuts, cuts...)
}

func (d *draft) takeLines(name string, file *lines.File, goes func(string) bool) {
	var cuts []cut
	for at, line := range file.Lines {
		if goes(line.Text) {
			cuts = append(cuts, cut{File: name, At: at, Lines: []lines.Line{line}})
		}
	}
	d.take(file, cuts)
}

// forgetQueued drops the turns that would bring an entry back, and the decisions that rest on one.
func (d *draft) forgetQueued(gone erased, exact bool) error {
	items, err := d.m.items()
	for _, it := range items {
		texts := []string{it.Turn.Question, it.Turn.Answer}
		for _, fact := range it.Facts {
			texts = append(texts, fact.Text)
		}
		rests := it.Plan != nil && slices.ContainsFunc(it.Plan.Add, func(e Entry) bool { return gone.has(e.Supersedes) || gone.quotedIn(e.Text) })
		if !exact && gone.cameFrom(it.Turn.Origin.RunID, strings.Join(texts, "\n")) {
			d.unqueued = append(d.unqueued, it)
			d.settle(it.ID, "forgotten")
		} else if rests {
			it.Plan = nil
			d.queue(it)
		}
	}
	return err
}

// forgetLinks cleans index.md and the graph.
func (d *draft) forgetLinks(ids []string, gone erased) error {
	overview, err := d.open(overviewFile)
	if err != nil {
		return err
	}
	file, err := d.open(graphFile)
	if err != nil {
		return err
	}
	g := graph.Parse(file.Lines)
	about := g.About(ids)
	// An entity that stays may still be in index.md only for a forgotten entry. The ritual counts the rest again.
	var rows []string
	for _, id := range ids {
		for _, entity := range g.Mentions(id) {
			rows = append(rows, entityRow(cmp.Or(g.Entities[entity].Name, entity)))
		}
	}
	d.takeLines(overviewFile, overview, func(line string) bool {
		return gone.quotedIn(line) || slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(line, row) }) ||
			slices.ContainsFunc(ids, func(id string) bool { return strings.HasSuffix(line, " id "+escapeValue(id)+")") })
	})
	d.takeLines(graphFile, file, func(line string) bool {
		record, ok := graph.ParseLine(line)
		return ok && about(record)
	})
	return nil
}

// restore puts lines back where they were, so that a file with no later change is again the same to the byte.
func (d *draft) restore(cuts []cut) error {
	before := map[string]*lines.File{}
	for _, c := range cuts {
		file, err := d.open(c.File)
		if err != nil {
			return err
		}
		if before[c.File] == nil {
			before[c.File] = &lines.File{Lines: slices.Clone(file.Lines)}
		}
		if c.isIn(before[c.File]) {
			continue
		}
		entries, _ := parseEntries(c.File, file)
		for _, e := range entries {
			if e.first < c.At && c.At <= e.last {
				c.At = e.last + 1
			}
		}
		file.Insert(c.At, c.Lines...)
		d.put(c.File, file)
	}
	return nil
}

func (c cut) isIn(file *lines.File) bool {
	if c.ID != "" {
		entries, _ := parseEntries(c.File, file)
		return indexOf(entries, c.ID) >= 0
	}
	return len(c.Lines) == 0 || slices.ContainsFunc(file.Lines, func(line lines.Line) bool { return line.Text == c.Lines[0].Text })
}
