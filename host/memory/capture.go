package memory

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/memory/internal/extract"
	"github.com/mono-agent/mono-agent/host/memory/internal/graph"
	"github.com/mono-agent/mono-agent/host/memory/internal/search"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxCandidates = 4
	maxEntities   = 8
	maxNameBytes  = 100
)

// capture takes a queued turn through whichever steps it has left: extract, reconcile, write.
func (m *Memory) capture(ctx context.Context, it item) (err error) {
	if it.Plan == nil && it.Facts == nil {
		if it.Facts, err = m.extractFacts(ctx, it); err != nil {
			return err
		}
	}
	var verdicts []verdict
	if it.Plan == nil {
		if verdicts, err = m.reconcile(ctx, it); err != nil {
			return err
		}
	}
	return m.withItem(ctx, it.ID, func(stored item) error {
		// Forgetting drops a plan that rests on the forgotten entry. The next pass makes another.
		if stored.Plan == nil && it.Plan != nil {
			return nil
		}
		if stored.Plan == nil {
			err := m.onIndex(ctx, nil, func(index *search.Index) (err error) {
				stored.Plan, err = m.plan(index, stored, verdicts)
				return err
			})
			if err == nil {
				err = m.saveItem(stored)
			}
			if err != nil {
				return err
			}
		}
		return m.commit(ctx, *stored.Plan)
	})
}

func (m *Memory) ask(ctx context.Context, purpose string, it item, system, user string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(m.settings.LLM.TimeoutMs)*time.Millisecond)
	defer cancel()
	answer, err := m.options.Complete(ctx, Call{purpose, it.Turn.Origin.RunID, system, user})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", errors.New("the model did not answer within memory.llm.timeoutMs")
	}
	return answer, err
}

func (m *Memory) extractFacts(ctx context.Context, it item) ([]extract.Fact, error) {
	prompt := extract.FactsPrompt(it.Turn.Question, it.Turn.Answer, it.Turn.At.In(m.options.Now().Location()))
	answer, err := m.ask(ctx, "memory-extract", it, extract.FactsSystem, prompt)
	if err != nil {
		return nil, err
	}
	found, err := extract.Facts(answer)
	if err != nil {
		return nil, err
	}
	facts := []extract.Fact{}
	for _, fact := range found {
		fact.Text, err = m.acceptable(fact.Text)
		if err == nil && !slices.ContainsFunc(facts, func(f extract.Fact) bool { return sameText(f.Text, fact.Text) }) {
			fact.Entities = slices.DeleteFunc(fact.Entities[:min(maxEntities, len(fact.Entities))], func(e extract.Entity) bool { return !m.areNames(e.Name, e.Type+"."+e.Name) })
			fact.Relations = slices.DeleteFunc(fact.Relations[:min(maxEntities, len(fact.Relations))], func(r extract.Relation) bool { return !m.areNames(r.Src, r.Dst, r.Relation) })
			facts = append(facts, fact)
		}
	}
	return facts, m.withItem(ctx, it.ID, func(stored item) error {
		stored.Facts = facts
		return m.saveItem(stored)
	})
}

func (m *Memory) areNames(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, err := m.acceptable(name)
		return err != nil || len(name) > maxNameBytes || slug(name) == ""
	})
}

// verdict is the model's decision on a fact. Target is the entry as the model saw it.
type verdict struct {
	fact         extract.Fact
	action, text string
	target       Entry
}

// reconcile compares facts only with entries of the very same audience. So the model never sees another person's
// entry, and a private chat can neither change a shared entry nor leak into one.
func (m *Memory) reconcile(ctx context.Context, it item) ([]verdict, error) {
	origin := it.Turn.Origin
	verdicts := make([]verdict, len(it.Facts))
	var comparisons []extract.Comparison
	var compared []*verdict
	var candidates [][]Entry
	for i, fact := range it.Facts {
		verdicts[i] = verdict{fact: fact, action: extract.Add}
		found, err := m.find(ctx, fact.Text, maxHits, origin.GetAudience(), false)
		if err != nil {
			return nil, err
		}
		var similar []Entry
		comparison := extract.Comparison{Text: fact.Text}
		for _, hit := range found.Hits {
			if hit.Origin.GetAudience() == origin.GetAudience() && len(similar) < maxCandidates {
				similar, comparison.Known = append(similar, hit.Entry), append(comparison.Known, textutil.Truncate(m.options.Redact(hit.Text), maxEntryBytes))
			}
		}
		if same := slices.IndexFunc(similar, func(e Entry) bool { return sameText(e.Text, fact.Text) }); same >= 0 {
			verdicts[i].action, verdicts[i].target = extract.Noop, similar[same]
		} else if len(similar) > 0 {
			comparisons, compared, candidates = append(comparisons, comparison), append(compared, &verdicts[i]), append(candidates, similar)
		}
	}
	if len(comparisons) == 0 {
		return verdicts, nil
	}
	answer, err := m.ask(ctx, "memory-reconcile", it, extract.DecisionsSystem, extract.DecisionsPrompt(comparisons))
	if err != nil {
		return nil, err
	}
	decisions, err := extract.Decisions(answer, comparisons)
	for i, decision := range decisions {
		compared[i].action, compared[i].target = decision.Action, candidates[i][decision.Target]
		// The model saw every candidate, so its wording may come from any of them.
		tainted := slices.ContainsFunc(slices.Concat(candidates...), func(e Entry) bool { return e.Origin.Untrusted })
		if merged, err := m.acceptable(decision.Text); err == nil && (origin.Untrusted || !tainted) {
			compared[i].text = merged
		}
	}
	return verdicts, err
}

// plan turns verdicts into a change. A verdict that may not stand becomes a plain addition, which loses nothing.
func (m *Memory) plan(index *search.Index, it item, verdicts []verdict) (*change, error) {
	c := &change{Settle: map[string]string{it.ID: kept}}
	for i, v := range verdicts {
		e := Entry{ID: entryID("fact", it.ID, strconv.Itoa(i)), Text: v.fact.Text, Type: v.fact.Type, Status: "open", Created: it.Turn.At, Salience: v.fact.Salience, Origin: it.Turn.Origin}
		_, repeated, err := duplicate(index, e)
		if err != nil {
			return nil, err
		}
		target, err := get(index, v.target.ID)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		retired := slices.ContainsFunc(c.Retire, func(r reference) bool { return r.ID == target.ID })
		stands := err == nil && target == v.target && !retired
		if repeated || stands && v.action == extract.Noop && (e.Origin.Untrusted || !target.Origin.Untrusted) {
			continue
		}
		// Web or tool text may not overrule a person, nor may a late retry overrule what was said since.
		mayReplace := stands && (target.Origin.Untrusted || !e.Origin.Untrusted) && !target.Created.After(e.Created)
		if mayReplace && (v.action == extract.Supersede || v.action == extract.Update && v.text != "") {
			copies, err := copiesOf(index, target)
			if err != nil {
				return nil, err
			}
			e.Supersedes, c.Retire = target.ID, append(c.Retire, copies...)
		}
		if e.Supersedes != "" && v.action == extract.Update {
			e.Text, e.Salience, e.Due = v.text, max(e.Salience, target.Salience), target.Due
		}
		c.Add, c.Graph = append(c.Add, e), append(c.Graph, m.graphRecords(e, v)...)
	}
	return c, nil
}

func (m *Memory) graphRecords(e Entry, v verdict) (records []graph.Record) {
	g, err := m.loadGraph()
	if err != nil {
		g = graph.Parse(nil) // writing the graph reports why
	}
	created := e.Created.Format(createdLayout)
	var mentioned []string
	if e.Supersedes != "" && v.action == extract.Update {
		mentioned = slices.Clone(g.Mentions(e.Supersedes))
	}
	entity := func(name, kind string) string {
		id := g.Named(oneLine(name))
		if id == "" {
			id = slug(name)
		}
		records = append(records, graph.Record{Kind: graph.Entity, ID: id, Name: oneLine(name), Type: slug(kind), CreatedAt: created})
		mentioned = append(mentioned, id)
		return id
	}
	for _, named := range v.fact.Entities {
		entity(named.Name, named.Type)
	}
	for _, r := range v.fact.Relations {
		relation := graph.Record{Kind: graph.Relation, Src: entity(r.Src, ""), Dst: entity(r.Dst, ""), Relation: oneLine(r.Relation), MemoryID: e.ID, CreatedAt: created}
		records = append(records, relation)
	}
	return append(records, associations(e, "capture", mentioned)...)
}

func associations(e Entry, provenance string, entities []string) (records []graph.Record) {
	for _, entity := range entities {
		records = append(records, graph.Record{Kind: graph.Association, MemoryID: e.ID, EntityID: entity, Provenance: provenance, CreatedAt: e.Created.Format(createdLayout)})
	}
	return records
}

func slug(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }), "-")
}
