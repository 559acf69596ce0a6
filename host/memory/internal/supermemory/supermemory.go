// Package supermemory is a client of the documents API of Supermemory, version 5.
package supermemory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxAnswerBytes = 8 << 20
	// maxPageSize is the largest limit of a search or list request, and the most ids of a delete request.
	maxPageSize = 100
)

// ErrNotFound is the answer about a document that the service does not have.
var ErrNotFound = errors.New("Supermemory answered HTTP 404; check memory.supermemory.baseUrl, and that the server has the v5 API")

// Client calls one service.
type Client struct {
	BaseURL, Key string
	Timeout      time.Duration
}

// Document is one stored text, in the JSON format of a memory backup. Containers holds its namespace. Score is set by Search.
type Document struct {
	ID         string    `json:"id"`
	CustomID   string    `json:"customId"`
	Content    string    `json:"content"`
	Containers []string  `json:"containerTags"`
	Metadata   any       `json:"metadata"`
	CreatedAt  time.Time `json:"createdAt"`
	Score      float64   `json:"score,omitempty"`
}

// documentResponse is a document as the API returns it. Content is empty until the service has processed it.
type documentResponse struct {
	ID, Content string
	Metadata    any
	System      struct{ CreatedAt time.Time }
}

func (d documentResponse) toDocument(namespace string) Document {
	return Document{ID: d.ID, Content: d.Content, Containers: []string{namespace}, Metadata: d.Metadata, CreatedAt: d.System.CreatedAt}
}

func buildPath(namespace, resource string) string {
	return "/ns/" + url.PathEscape(namespace) + resource
}

// Add stores d in the namespace d.Containers[0], and returns its id. A repeat with the same CustomID and Content adds nothing.
func (c *Client) Add(ctx context.Context, d Document) (string, error) {
	var added struct{ ID string }
	err := c.call(ctx, http.MethodPost, buildPath(d.Containers[0], "/document"), struct {
		Content  string `json:"content"`
		ID       string `json:"id,omitempty"`
		Metadata any    `json:"metadata,omitempty"`
	}{d.Content, d.CustomID, d.Metadata}, &added)
	if err == nil && added.ID == "" {
		err = errors.New("Supermemory did not confirm the document; check memory.supermemory.baseUrl")
	}
	return added.ID, err
}

// Search returns the documents of namespace that match query, each with its matching chunks as Content.
// It does not search derived memories, which have no document id to forget or correct.
func (c *Client) Search(ctx context.Context, namespace, query string, limit int) ([]Document, error) {
	var response struct {
		Results []struct {
			documentResponse
			Chunk      string
			Similarity float64
			Included   struct{ Document *documentResponse }
		}
	}
	request := map[string]any{"query": query, "limit": min(limit, maxPageSize), "searchMode": "chunks", "include": map[string]bool{"documents": true}}
	err := c.call(ctx, http.MethodPost, buildPath(namespace, "/search"), request, &response)
	var documents []Document
	for _, result := range response.Results {
		match := cmp.Or(result.Included.Document, &result.documentResponse).toDocument(namespace)
		match.Content, match.Score = result.Chunk, result.Similarity
		index := slices.IndexFunc(documents, func(d Document) bool { return d.ID == match.ID })
		if index < 0 {
			documents = append(documents, match)
			continue
		}
		documents[index].Content += " … " + match.Content
		documents[index].Score = max(documents[index].Score, match.Score)
	}
	return documents, err
}

// Newest returns up to limit documents of namespace, newest first, and the count of all its documents.
func (c *Client) Newest(ctx context.Context, namespace string, limit int) (documents []Document, totalCount int, _ error) {
	pageSize := min(max(limit, 1), maxPageSize)
	for page := 1; ; page++ {
		var response struct {
			Documents  []documentResponse
			Pagination struct{ TotalItems float64 }
		}
		path := buildPath(namespace, fmt.Sprintf("/list/documents?page=%d&limit=%d&sort=createdAt&order=desc", page, pageSize))
		if err := c.call(ctx, http.MethodPost, path, map[string]any{"include": map[string]bool{"content": true}}, &response); err != nil {
			return nil, 0, err
		}
		for _, listed := range response.Documents {
			documents = append(documents, listed.toDocument(namespace))
		}
		totalCount = int(response.Pagination.TotalItems)
		if len(response.Documents) < pageSize || len(documents) >= min(limit, totalCount) {
			return documents[:min(limit, len(documents))], totalCount, nil
		}
	}
}

// Get returns the document with id from the first of namespaces that has it, or ErrNotFound.
func (c *Client) Get(ctx context.Context, namespaces []string, id string) (Document, error) {
	for _, namespace := range namespaces {
		var response documentResponse
		err := c.call(ctx, http.MethodGet, buildPath(namespace, "/document/"+url.PathEscape(id)), nil, &response)
		if !errors.Is(err, ErrNotFound) {
			return response.toDocument(namespace), err
		}
	}
	return Document{}, ErrNotFound
}

// Delete removes the documents with ids, which may be custom ids, from namespaces. An id that none has is no error.
func (c *Client) Delete(ctx context.Context, namespaces, ids []string) error {
	for _, namespace := range namespaces {
		for batch := range slices.Chunk(ids, maxPageSize) {
			if err := c.deleteBatch(ctx, namespace, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteBatch checks the per-id errors that the service returns under HTTP 200. Their text is not specified,
// so unless it says "not found", the document is looked up to tell a failure from an absent id.
func (c *Client) deleteBatch(ctx context.Context, namespace string, ids []string) error {
	var response struct{ Errors []struct{ ID, Error string } }
	if err := c.call(ctx, http.MethodDelete, buildPath(namespace, "/document"), map[string][]string{"ids": ids}, &response); err != nil {
		return err
	}
	for _, failure := range response.Errors {
		if strings.Contains(strings.ToLower(failure.Error), "not found") {
			continue
		}
		_, err := c.Get(ctx, []string{namespace}, failure.ID)
		if !errors.Is(err, ErrNotFound) {
			return cmp.Or(err, fmt.Errorf("Supermemory did not delete document %.100q, which it may still be processing; try again", failure.ID))
		}
	}
	return nil
}

// call keeps the address and the service's own words out of its errors, since either may hold a secret or a memory.
func (c *Client) call(ctx context.Context, method, path string, body, into any) error {
	timed, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // every body is plain data
	}
	request, err := http.NewRequestWithContext(timed, method, strings.TrimRight(c.BaseURL, "/")+path, bytes.NewReader(payload))
	if err != nil {
		return errors.New("memory.supermemory.baseUrl is not an address")
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	// A bare transport follows no redirect, so the key goes to this server alone.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return cmp.Or(ctx.Err(), errors.New("Supermemory does not answer; check that it runs at memory.supermemory.baseUrl"))
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return errors.New("Supermemory refused the key; check memory.supermemory.apiKeyEnv")
	case code == http.StatusPaymentRequired:
		return errors.New("Supermemory answered HTTP 402; check the account's plan and credits")
	case code == http.StatusNotFound:
		return ErrNotFound
	case code < 200 || code > 299:
		return fmt.Errorf("Supermemory answered HTTP %d", code)
	case into != nil && json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(into) != nil:
		return errors.New("the answer is not Supermemory's, or is over 8 MiB; check memory.supermemory.baseUrl")
	}
	return nil
}
