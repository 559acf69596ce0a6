package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/memory/internal/supermemory"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Automatic recall from Supermemory wants this score, and this share of the best one.
const remoteScore, remoteShare = 0.65, 0.77

// stampData is a document's metadata, which must be flat.
type stampData struct {
	Origin
	Created    time.Time `json:"created,omitzero"`
	Supersedes string    `json:"supersedes,omitempty"`
}

// containerOf returns the container of the origin's audience. The service isolates containers from each other.
func (m *Memory) containerOf(o Origin) string {
	if o.IsShared() {
		return m.container
	}
	return m.privateContainer(getContainerSuffix(o.GetAudience()))
}

// getContainerSuffix hashes a user's person id, "" for the owner, and any other audience in full.
func getContainerSuffix(audience event.Audience) string {
	if audience == event.OwnerAudience {
		audience = ""
	}
	return digest(strings.TrimPrefix(string(audience), "user:"))[:24]
}

// privateContainer stays within a tag's 100 characters.
func (m *Memory) privateContainer(person string) string {
	return textutil.Head(m.container, 70) + "_p_" + person
}

// containers are those that a reader may search. For the owner that is every one this folder has written to.
func (m *Memory) containers(reader event.Audience) ([]string, error) {
	containers := []string{m.container}
	if !reader.CanRead(event.OwnerAudience) {
		if reader != "" && reader != event.SharedAudience {
			containers = append(containers, m.privateContainer(getContainerSuffix(reader)))
		}
		return containers, nil
	}
	names, err := m.names(containersDir, "")
	for _, name := range names {
		containers = append(containers, m.privateContainer(path.Base(name)))
	}
	return containers, err
}

// gather asks each of a reader's containers, and drops whatever is stamped for someone else.
func (m *Memory) gather(reader event.Audience, ask func(container string) ([]supermemory.Document, error)) ([]Hit, error) {
	containers, err := m.containers(reader)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(8)
	found := make([][]supermemory.Document, len(containers))
	for i, container := range containers {
		group.Go(func() (err error) {
			found[i], err = ask(container)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	hits := []Hit{}
	for _, d := range slices.Concat(found...) {
		if e := fromDocument(d); reader.CanRead(e.Origin.GetAudience()) && e.Text != "" {
			hits = append(hits, Hit{e, d.Score})
		}
	}
	return hits, nil
}

func fromDocument(d supermemory.Document) Entry {
	var stamp stampData
	_ = json.Unmarshal(asJSON(d.Metadata), &stamp) // another program's metadata is no stamp
	return Entry{
		ID: d.ID, Text: textutil.Truncate(oneLine(d.Content), maxEntryBytes), Type: "note", Status: "open", Created: cmp.Or(stamp.Created, d.CreatedAt),
		Salience: defaultSalience, Supersedes: stamp.Supersedes, Origin: stamp.Origin,
	}
}

func (m *Memory) findRemote(ctx context.Context, query string, limit int, reader event.Audience, onlyConfident bool) (Result, error) {
	if query = m.withoutCredentials(query, maxQueryBytes); query == "" {
		return Result{Hits: []Hit{}}, nil
	}
	hits, err := m.gather(reader, func(container string) ([]supermemory.Document, error) {
		return m.remote.Search(ctx, container, query, limit)
	})
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	if onlyConfident && len(hits) > 0 {
		floor := max(remoteScore, remoteShare*hits[0].Score)
		hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.Score < floor })
	}
	return Result{Hits: hits}, err
}

func (m *Memory) recentRemote(ctx context.Context, limit int) (entries []Entry, total int, err error) {
	var counted atomic.Int64
	hits, err := m.gather(event.OwnerAudience, func(container string) ([]supermemory.Document, error) {
		documents, count, err := m.remote.Newest(ctx, container, limit)
		counted.Add(int64(count))
		return documents, err
	})
	slices.SortStableFunc(hits, func(a, b Hit) int { return b.Created.Compare(a.Created) })
	entries = []Entry{}
	for _, hit := range hits[:min(limit, len(hits))] {
		entries = append(entries, hit.Entry)
	}
	return entries, int(counted.Load()), err
}

// upload may send a turn twice across a crash. Its custom id makes the second time change nothing.
func (m *Memory) upload(ctx context.Context, it item) error {
	text := it.Turn.text(summaryQuestionBytes, summaryAnswerBytes)
	if m.settings.WriteMode == "capture" {
		text = it.Turn.text(2*maxTurnBytes, 2*maxTurnBytes)
	}
	// The marker file lets the owner's searches find the container.
	origin := it.Turn.Origin
	if marker := containersDir + "/" + getContainerSuffix(origin.GetAudience()); !origin.IsShared() && !m.exists(marker) {
		if err := m.writeFile(m.path(marker), []byte(m.containerOf(origin)+"\n")); err != nil {
			return err
		}
	}
	_, err := m.remote.Add(ctx, supermemory.Document{
		CustomID: it.ID, Content: text, Containers: []string{m.containerOf(it.Turn.Origin)}, Metadata: stampData{Origin: it.Turn.Origin, Created: it.Turn.At},
	})
	if err != nil {
		return err
	}
	return m.withItem(ctx, it.ID, func(item) error { return m.commit(ctx, change{Settle: map[string]string{it.ID: kept}}) })
}

// documents fetches documents of this agent's containers. One key often serves several agents.
func (m *Memory) documents(ctx context.Context, ids []string) (documents []supermemory.Document, entries []Entry, err error) {
	containers, err := m.containers(event.OwnerAudience)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		d, err := m.remote.Get(ctx, containers, id)
		if errors.Is(err, supermemory.ErrNotFound) {
			err = noEntry(id)
		}
		if err != nil {
			return nil, nil, err
		}
		documents, entries = append(documents, d), append(entries, fromDocument(d))
	}
	return documents, entries, nil
}

func (m *Memory) applyRemote(ctx context.Context, plan Plan, backupFile string, backedUp bool) error {
	if !backedUp {
		documents, entries, err := m.documents(ctx, plan.IDs)
		if errors.Is(err, ErrNotFound) || err == nil && digestOf(entries) != plan.Digest {
			err = errStalePlan
		}
		if err != nil {
			return err
		}
		err = m.locked(ctx, func() error {
			// A turn whose upload was not yet confirmed would be sent again.
			c := change{Settle: map[string]string{}}
			for _, e := range entries {
				if e.Origin.RunID != "" {
					c.Settle[digest(e.Origin.RunID)] = "forgotten"
				}
			}
			return m.commitAfter(ctx, c, func(*draft) error {
				return m.writeFile(backupFile, asJSON(backup{Schema: backupSchema, Plan: plan, Documents: documents}))
			})
		})
		if err != nil {
			return err
		}
	}
	return m.deleteDocuments(ctx, plan.IDs)
}

func (m *Memory) deleteDocuments(ctx context.Context, ids []string) error {
	containers, err := m.containers(event.OwnerAudience)
	if err != nil {
		return err
	}
	return m.remote.Delete(ctx, containers, ids)
}

func (m *Memory) restoreRemote(ctx context.Context, b backup) error {
	for _, d := range b.Documents {
		if len(d.Containers) == 0 {
			return errors.New("the backup is damaged: a document has no container")
		}
		d.CustomID = cmp.Or(d.CustomID, d.ID)
		if _, err := m.remote.Add(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// correctRemote forgets the old document, since the service has no way to keep one out of searches.
func (m *Memory) correctRemote(ctx context.Context, id, text string) (Entry, error) {
	documents, entries, err := m.documents(ctx, []string{id})
	if err != nil {
		return Entry{}, err
	}
	// The label also keeps the service from fetching a text that is only an address.
	d := supermemory.Document{
		CustomID: digest(id, text), Content: "Note: " + strings.TrimPrefix(text, "Note: "), Containers: documents[0].Containers,
		Metadata: stampData{entries[0].Origin, m.now(), id},
	}
	if d.ID, err = m.remote.Add(ctx, d); err == nil {
		_, err = m.Forget(ctx, []string{id}, "corrected")
	}
	return fromDocument(d), err
}
