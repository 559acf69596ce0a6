package memory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// service is a fake of Supermemory's v5 API, built from its migration guide and the types of its Python SDK 5.0.1.
type service struct {
	sync.Mutex
	documents []document
	added     int
	// losing stores a document and then answers HTTP 502.
	losing bool
	// failsDeletes reports each deletion as a per-id error of an HTTP 200.
	failsDeletes bool
}

type document struct {
	ID, CustomID, Namespace, Content string
	Metadata                         map[string]any
}

type jsonObject = map[string]any

// toJSON has only the members of a v5 document: neither the namespace nor the caller's id.
func (d document) toJSON(withContent bool) jsonObject {
	object := jsonObject{"id": d.ID, "type": "text", "metadata": d.Metadata, "system": jsonObject{"status": "done", "createdAt": "2026-05-05T00:00:00.000Z"}}
	if withContent {
		object["content"] = d.Content
	}
	return object
}

func (d document) hasID(namespace, id string) bool {
	return d.Namespace == namespace && id != "" && (d.ID == id || d.CustomID == id)
}

func decodeStrictly(r *http.Request, body any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && decoder.Decode(body) == nil
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	status, body := http.StatusUnauthorized, any(nil)
	if r.Header.Get("Authorization") == "Bearer "+knownSecret {
		status, body = s.routeRequest(r)
	}
	if body == nil {
		body = jsonObject{"error": http.StatusText(status)}
	}
	w.WriteHeader(status)
	must(0, json.NewEncoder(w).Encode(body))
}

func (s *service) routeRequest(r *http.Request) (int, any) {
	if strings.HasPrefix(r.URL.Path, "/v3/") || strings.HasPrefix(r.URL.Path, "/v4/") {
		return http.StatusGone, nil
	}
	match := regexp.MustCompile(`^/ns/([\w:-]{1,100})/(.+)$`).FindStringSubmatch(r.URL.Path)
	if match == nil {
		return http.StatusNotFound, nil
	}
	namespace, route := match[1], r.Method+" "+match[2]
	switch {
	case route == "POST list/documents":
		return s.listDocuments(r, namespace)
	case r.URL.RawQuery != "":
		return http.StatusBadRequest, nil
	case route == "POST document":
		return s.addDocument(r, namespace)
	case route == "POST search":
		return s.searchChunks(r, namespace)
	case route == "DELETE document":
		return s.deleteDocuments(r, namespace)
	}
	id, isGet := strings.CutPrefix(route, "GET document/")
	if index := s.findDocument(namespace, id); isGet && index >= 0 {
		return http.StatusOK, s.documents[index].toJSON(true)
	}
	return http.StatusNotFound, nil
}

func (s *service) findDocument(namespace, id string) int {
	return slices.IndexFunc(s.documents, func(d document) bool { return d.hasID(namespace, id) })
}

func (s *service) getDocuments(namespace string) []document {
	return slices.DeleteFunc(slices.Clone(s.documents), func(d document) bool { return d.Namespace != namespace })
}

// addDocument appends different content to a document whose id is repeated.
func (s *service) addDocument(r *http.Request, namespace string) (int, any) {
	var body struct {
		Content, ID string
		Metadata    map[string]any
	}
	if !decodeStrictly(r, &body) || body.Content == "" || !regexp.MustCompile(`^[\w:-]{0,100}$`).MatchString(body.ID) {
		return http.StatusBadRequest, nil
	}
	for _, value := range body.Metadata {
		if _, nested := value.(map[string]any); nested || value == nil {
			return http.StatusBadRequest, nil
		}
	}
	index := s.findDocument(namespace, body.ID)
	if index < 0 {
		index = len(s.documents)
		s.added++
		s.documents = append(s.documents, document{fmt.Sprint("doc", s.added), body.ID, namespace, body.Content, body.Metadata})
	} else if s.documents[index].Content != body.Content {
		s.documents[index].Content += "\n" + body.Content
	}
	if s.losing {
		return http.StatusBadGateway, nil
	}
	return http.StatusOK, jsonObject{"id": s.documents[index].ID, "status": "queued"}
}

// searchChunks makes a chunk of each line of a document. The default mode, hybrid, also returns a derived memory.
func (s *service) searchChunks(r *http.Request, namespace string) (int, any) {
	var body struct {
		Query, SearchMode string
		Limit             int
		Include           struct{ Documents bool }
	}
	if !decodeStrictly(r, &body) || body.Query == "" || body.Limit < 1 || body.Limit > 100 || !slices.Contains([]string{"", "hybrid", "chunks"}, body.SearchMode) {
		return http.StatusBadRequest, nil
	}
	results := []any{}
	for _, d := range s.getDocuments(namespace) {
		for i, chunk := range strings.Split(d.Content, "\n") {
			similarity := map[bool]float64{true: 0.9, false: 0.3}[strings.Contains(chunk, body.Query)]
			result := jsonObject{"id": fmt.Sprint(d.ID, "-chunk", i), "chunk": chunk, "similarity": similarity, "metadata": jsonObject{}, "system": jsonObject{}}
			if body.Include.Documents {
				result["included"] = jsonObject{"document": d.toJSON(false)}
			}
			results = append(results, result)
		}
		if body.SearchMode != "chunks" {
			results = append(results, jsonObject{"id": d.ID + "-memory", "memory": "A derived fact", "similarity": 1})
		}
	}
	return http.StatusOK, jsonObject{"results": results[:min(body.Limit, len(results))], "searchTime": 1}
}

func (s *service) listDocuments(r *http.Request, namespace string) (int, any) {
	var body struct{ Include struct{ Content bool } }
	page, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("page"), "1"))
	limit, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "10"))
	if !decodeStrictly(r, &body) || page < 1 || limit < 1 || limit > 100 {
		return http.StatusBadRequest, nil
	}
	documents := s.getDocuments(namespace)
	if r.URL.Query().Get("order") != "asc" {
		slices.Reverse(documents)
	}
	items := []any{}
	for _, d := range documents[min((page-1)*limit, len(documents)):min(page*limit, len(documents))] {
		items = append(items, d.toJSON(body.Include.Content))
	}
	pagination := jsonObject{"currentPage": page, "totalItems": len(documents), "totalPages": (len(documents) + limit - 1) / limit}
	return http.StatusOK, jsonObject{"documents": items, "chunks": []any{}, "memories": []any{}, "pagination": pagination}
}

func (s *service) deleteDocuments(r *http.Request, namespace string) (int, any) {
	var body struct{ IDs []string }
	if !decodeStrictly(r, &body) || len(body.IDs) < 1 || len(body.IDs) > 100 {
		return http.StatusBadRequest, nil
	}
	failures := []any{}
	for _, id := range body.IDs {
		if index := s.findDocument(namespace, id); index >= 0 && !s.failsDeletes {
			s.documents = slices.Delete(s.documents, index, index+1)
		} else {
			failures = append(failures, jsonObject{"id": id, "error": "not deleted"})
		}
	}
	return http.StatusOK, jsonObject{"count": len(body.IDs) - len(failures), "errors": failures}
}
