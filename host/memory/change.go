package memory

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
)

// change is the only way that entries, the graph and the queue are written together. It is recorded before its
// first file is touched, and doing it twice is the same as doing it once. So whoever next takes the lock can finish
// it after a crash, even if the files have been edited since.
type change struct {
	// Add goes to the day's file in daily/, and Audit to that in audit/.
	Add    []Entry        `json:"add,omitempty"`
	Audit  []Entry        `json:"audit,omitempty"`
	Retire []reference    `json:"retire,omitempty"`
	Graph  []graph.Record `json:"graph,omitempty"`
	Queue  []item         `json:"queue,omitempty"`
	// Settle gives the outcome of queued turns, by id.
	Settle  map[string]string `json:"settle,omitempty"`
	Forget  []string          `json:"forget,omitempty"`
	Restore []cut             `json:"restore,omitempty"`
	// ForgetExactly limits Forget to the listed ids. Otherwise it also removes the turns that saved or quote them.
	ForgetExactly bool `json:"forgetExactly,omitempty"`
}

type reference struct {
	ID   string `json:"id"`
	File string `json:"file"`
}

// draft is what a change does to the files, worked out in memory.
type draft struct {
	m     *Memory
	files map[string]*lines.File
	// order lists the files to write. One that is nil in files is removed.
	order []string
	// cuts and unqueued are what forgetting takes away.
	cuts     []cut
	unqueued []item
}

func (m *Memory) commit(ctx context.Context, c change) error {
	return m.commitAfter(ctx, c, func(*draft) error { return nil })
}

// commitAfter calls before once the change is known to be possible, and while nothing has been written.
func (m *Memory) commitAfter(ctx context.Context, c change, before func(*draft) error) error {
	if err := m.finishInterrupted(ctx); err != nil {
		return fmt.Errorf("an earlier write to memory is unfinished: %w", err)
	}
	d, writes, err := m.stage(c)
	if err == nil {
		err = before(d)
	}
	if err == nil {
		err = m.writeFile(m.path(pendingFile), asJSON(c))
	}
	if err != nil {
		return err
	}
	return m.flush(ctx, c, writes)
}

func (m *Memory) finishInterrupted(ctx context.Context) error {
	if err := os.RemoveAll(m.path(draftsDir)); err != nil || !m.exists(pendingFile) {
		return err
	}
	var c change
	if err := readJSON(m.path(pendingFile), &c); err != nil {
		return fmt.Errorf("%w; delete it to give that write up", err)
	}
	_, writes, err := m.stage(c)
	if err != nil {
		return err
	}
	return m.flush(ctx, c, writes)
}

// write is a file's new content, or its removal.
type write struct {
	name   string
	data   []byte
	remove bool
}

func (m *Memory) stage(c change) (*draft, []write, error) {
	d := &draft{m: m, files: map[string]*lines.File{}}
	// A new entry is written before the one that it replaces is retired, and a turn is settled last.
	if err := errors.Join(d.add(dailyDir, c.Add), d.add(auditDir, c.Audit), d.retire(c.Retire), d.extendGraph(c.Graph), d.forget(c.Forget, c.ForgetExactly), d.restore(c.Restore)); err != nil {
		return nil, nil, err
	}
	for _, it := range c.Queue {
		d.queue(it)
	}
	for id, outcome := range c.Settle {
		d.settle(id, outcome)
	}
	writes := make([]write, len(d.order))
	for i, name := range d.order {
		var err error
		if writes[i] = (write{name: name, remove: d.files[name] == nil}); !writes[i].remove {
			writes[i].data, err = d.files[name].Bytes()
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", m.path(name), err)
		}
	}
	return d, writes, nil
}

func (m *Memory) flush(ctx context.Context, c change, writes []write) (err error) {
	for _, w := range writes {
		if w.remove {
			err = removeFile(m.path(w.name))
		} else {
			err = m.writeFile(m.path(w.name), w.data)
		}
		if err != nil {
			return err
		}
	}
	if len(c.Forget) > 0 {
		if err := m.purgeIndex(ctx); err != nil {
			return err
		}
	}
	if err = removeFile(m.path(pendingFile)); err == nil {
		m.nudge()
	}
	return err
}

func (d *draft) open(name string) (*lines.File, error) {
	if file := d.files[name]; file != nil {
		return file, nil
	}
	file, err := d.m.load(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.m.path(name), err)
	}
	return file, nil
}

func (d *draft) put(name string, file *lines.File) {
	if _, listed := d.files[name]; !listed {
		d.order = append(d.order, name)
	}
	d.files[name] = file
}

func (d *draft) putText(name, line string) {
	file := &lines.File{}
	file.Append(line)
	d.put(name, file)
}

func (d *draft) add(dir string, entries []Entry) error {
	for _, e := range entries {
		if err := d.addEntry(dir, e); err != nil {
			return err
		}
	}
	return nil
}

// addEntry goes on to a second file for the day if the first is unreadable, full, or in an encoding that lacks a character.
func (d *draft) addEntry(dir string, e Entry) (err error) {
	day := d.m.day(e.Created)
	for _, suffix := range []string{"", "_2", "_3"} {
		name := dir + "/" + day + suffix + ".md"
		var file *lines.File
		if file, err = d.open(name); err != nil {
			continue
		}
		if holdsEntry(name, file, e.ID) {
			return nil
		}
		before := file.Lines
		if len(before) == 0 {
			file.Append("# "+day, "")
		}
		file.Append(formatEntry(e)...)
		var data []byte
		if data, err = file.Bytes(); err == nil && len(data) <= maxMarkdownMiB<<20 {
			d.put(name, file)
			return nil
		}
		file.Lines = before
	}
	return errors.Join(fmt.Errorf("no file for %s in %s can take another entry", day, d.m.path(dir)), err)
}

// holdsEntry parses a file only if the id is in it, since a busy day's has thousands of entries and most ids are new.
func holdsEntry(name string, file *lines.File, id string) bool {
	if !slices.ContainsFunc(file.Lines, func(line lines.Line) bool { return strings.Contains(line.Text, id) }) {
		return false
	}
	entries, _ := parseEntries(name, file)
	return indexOf(entries, id) >= 0
}

func indexOf(entries []placed, id string) int {
	return slices.IndexFunc(entries, func(e placed) bool { return e.ID == id })
}

func (d *draft) retire(references []reference) error {
	for _, r := range references {
		file, err := d.open(r.File)
		if err != nil {
			return err
		}
		entries, _ := parseEntries(r.File, file)
		for _, e := range entries {
			if e.ID == r.ID && e.live() {
				invalidate(file, e)
				d.put(r.File, file)
			}
		}
	}
	return nil
}

func (d *draft) extendGraph(records []graph.Record) error {
	if len(records) == 0 {
		return nil
	}
	file, err := d.open(graphFile)
	if err != nil {
		return err
	}
	known := graph.Parse(file.Lines)
	for _, r := range records {
		if _, named := known.Entities[r.ID]; !named && known.Add(r) {
			file.Append(r.Line())
			d.put(graphFile, file)
		}
	}
	return nil
}
